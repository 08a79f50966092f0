-- detoast's guards. They run with the rights of the user who makes them, who must stay.
SET NAMES utf8mb4;
DELIMITER //

USE `SINK_NAME`//

CREATE TRIGGER IF NOT EXISTS `detoast_guard1_docs_b31c69_1cf749_c7e227`
  BEFORE UPDATE ON `docs` FOR EACH ROW
BEGIN
  IF OCTET_LENGTH(NEW.`body`) <= 252 AND CAST(CONVERT(NEW.`body` USING utf8mb4) AS BINARY) IN ('__debezium_unavailable_value', '{"__debezium_unavailable_value":"__debezium_unavailable_value"}') THEN
    SET NEW.`body` = OLD.`body`;
  END IF;
END//

DELIMITER ;
