# Debian's pkg-config file for it names a folder that does not exist.
find_path(PROTON_HEADERS proton/connection_driver.h REQUIRED)
find_library(PROTON_CORE NAMES qpid-proton-core qpid-proton REQUIRED)
add_connector(activemq COLD "^connector" LIBRARIES ${PROTON_CORE})
target_include_directories(detoast_activemq PRIVATE ${PROTON_HEADERS})
