-- Full blocks of the index from which figures are read. Any row may be deleted: readers build
-- what is missing from tenter.records. Releases that do not know this table never look at it.
CREATE TABLE IF NOT EXISTS tenter.index_blocks (
    format integer NOT NULL,
    log text COLLATE "C" NOT NULL,
    first bigint NOT NULL,
    last bigint NOT NULL,
    hash text NOT NULL,
    pruned bigint NOT NULL,
    earliest bigint NOT NULL,
    latest bigint NOT NULL,
    calls bytea NOT NULL,
    grams bytea NOT NULL,
    PRIMARY KEY (format, log, first)
);

-- Uncompressed, so that a search can fetch single bytes.
ALTER TABLE tenter.index_blocks ALTER calls SET STORAGE EXTERNAL, ALTER grams SET STORAGE EXTERNAL;

-- Whoever may read the records may read their index.
DO $$
DECLARE
    reader oid;
BEGIN
    FOR reader IN
        SELECT grantee FROM pg_class, aclexplode(relacl)
        WHERE pg_class.oid = 'tenter.records'::regclass AND privilege_type = 'SELECT'
    LOOP
        EXECUTE 'GRANT SELECT ON tenter.index_blocks TO '
            || CASE reader WHEN 0 THEN 'PUBLIC' ELSE reader::regrole::text END;
    END LOOP;
END $$;
