-- Vectors don't compress, and trying took most of the time of saving them.
CREATE TABLE unpacked_outputs (model VARCHAR, text_hash BIGINT, output BLOB USING COMPRESSION uncompressed);
INSERT INTO unpacked_outputs FROM text_outputs;
DROP TABLE text_outputs;
ALTER TABLE unpacked_outputs RENAME TO text_outputs;
