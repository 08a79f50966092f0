# find_package(detoast) gives the target detoast::detoast. It is static, so it needs what it was built with.
include(CMakeFindDependencyMacro)

find_dependency(fmt)
find_dependency(OpenSSL COMPONENTS Crypto)
find_dependency(PkgConfig)
find_dependency(spdlog)
find_dependency(Threads)
pkg_check_modules(liblz4 REQUIRED QUIET IMPORTED_TARGET liblz4)
pkg_check_modules(rocksdb REQUIRED QUIET IMPORTED_TARGET rocksdb)
pkg_check_modules(xxhash REQUIRED QUIET IMPORTED_TARGET libxxhash)

include(${CMAKE_CURRENT_LIST_DIR}/detoastTargets.cmake)
