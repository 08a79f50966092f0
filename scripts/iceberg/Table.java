// Iceberg's Java library as a reader, and as somebody else's maintenance job for unpartitioned tables.
// Arguments: URL read|compact|expire|partitions TABLE... It prints a line of JSON for each row that it reads.
import java.util.*;
import org.apache.iceberg.*;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.*;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.*;
import org.apache.iceberg.parquet.Parquet;

public class Table {
  public static void main(String[] args) {
    var where = args[0].startsWith("file:") ? Map.of("type", "hadoop", "warehouse", args[0]) : Map.of("type", "rest", "uri", args[0]);
    var catalog = CatalogUtil.buildIcebergCatalog("test", where, new org.apache.hadoop.conf.Configuration());
    int status = 0;
    for (String name : Arrays.copyOfRange(args, 2, args.length)) {
      try {
        var table = catalog.loadTable(TableIdentifier.parse(name));
        switch (args[1]) {
          case "read" -> IcebergGenerics.read(table).build().forEach(row -> print(name, table.schema(), row));
          case "partitions" -> checkPartitions(table);
          case "compact" -> compact(table);
          case "expire" -> table.expireSnapshots().expireOlderThan(System.currentTimeMillis()).retainLast(1).commit();
          default -> throw new IllegalArgumentException(args[1]);
        }
      } catch (Exception error) {
        System.err.println(name + "\t" + error);
        status = 1;
      }
    }
    System.exit(status);
  }

  static void print(String table, Schema schema, Record row) {
    var line = org.apache.iceberg.util.JsonUtil.mapper().createObjectNode().put("table", table);
    var values = line.putObject("row");
    for (var field : schema.columns()) values.put(field.name(), Objects.toString(row.getField(field.name()), null));
    System.out.println(line);
  }

  // Throws unless each row is in the partition that this library would give it.
  static void checkPartitions(org.apache.iceberg.Table table) {
    var key = new PartitionKey(table.spec(), table.schema());
    var wrapper = new InternalRecordWrapper(table.schema().asStruct());
    for (var task : table.newScan().planFiles()) {
      var rows = Parquet.read(table.io().newInputFile(task.file().location())).project(table.schema())
          .createReaderFunc(type -> GenericParquetReaders.buildReader(table.schema(), type)).<Record>build();
      for (var row : rows) {
        key.partition(wrapper.wrap(row));
        var path = table.spec().partitionToPath(task.file().partition());
        if (!key.toPath().equals(path)) throw new IllegalStateException(key.toPath() + " is in " + path);
      }
    }
  }

  // Rewrites the live rows into one file.
  static void compact(org.apache.iceberg.Table table) throws Exception {
    var start = table.currentSnapshot();
    var rewrite = table.newRewrite().validateFromSnapshot(start.snapshotId()).dataSequenceNumber(start.sequenceNumber());
    table.newScan().planFiles().forEach(task -> rewrite.deleteFile(task.file()));
    var writer = Parquet.writeData(table.io().newOutputFile(table.location() + "/data/" + UUID.randomUUID() + ".parquet"))
        .forTable(table).createWriterFunc(GenericParquetWriter::create).<Record>build();
    try (writer) {
      IcebergGenerics.read(table).build().forEach(writer::write);
    }
    rewrite.addFile(writer.toDataFile()).commit();
  }
}
