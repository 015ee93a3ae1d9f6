CREATE SCHEMA IF NOT EXISTS tenter;

CREATE TABLE tenter.format (version integer NOT NULL);
INSERT INTO tenter.format VALUES (1);

-- One row for each log. `sent` and `head` change in the transaction that adds its records.
CREATE TABLE tenter.logs (
    id text PRIMARY KEY,
    machine text NOT NULL,
    sent bigint NOT NULL,
    head text NOT NULL,
    updated timestamptz NOT NULL DEFAULT now()
);

-- The rows of each log, byte for byte: as jsonb they would no longer match their hashes.
CREATE TABLE tenter.records (
    log text COLLATE "C" NOT NULL,
    seq bigint NOT NULL,
    session text COLLATE "C" NOT NULL,
    agent text,
    time bigint NOT NULL,
    body text NOT NULL,
    prompts text,
    prompts_hash text,
    hash text NOT NULL,
    PRIMARY KEY (log, seq)
);
CREATE INDEX records_by_session ON tenter.records (session, log, seq) INCLUDE (time);
CREATE INDEX records_by_agent ON tenter.records (agent) WHERE agent IS NOT NULL;

-- Records that were pruned or lost before they could be sent. A row at place 0 is no gap: it says
-- that the machine's log no longer continues this copy, from the place in `last_hash`.
CREATE TABLE tenter.gaps (
    log text NOT NULL,
    first bigint NOT NULL,
    last bigint NOT NULL,
    hash_before text NOT NULL,
    last_hash text NOT NULL,
    PRIMARY KEY (log, first)
);

-- For people's own queries. jsonb cannot hold a NUL, so a replacement character stands for it,
-- or DEL where the encoding lacks that.
CREATE VIEW tenter.calls AS
SELECT log, seq, session, agent, to_timestamp(time / 1000.0) AS time,
       record ->> 'hook' AS hook,
       record ->> 'host' AS host,
       record ->> 'user' AS account,
       record ->> 'machine' AS machine,
       record ->> 'tool' AS tool,
       record ->> 'decision' AS decision,
       record ->> 'rule' AS rule,
       record
FROM tenter.records,
     (SELECT CASE getdatabaseencoding() WHEN 'UTF8' THEN '\ufffd' ELSE '\u007f' END) AS sign (nul),
     LATERAL (SELECT replace(body, '\u0000', nul)::jsonb AS record OFFSET 0) AS parsed
WHERE session <> '';
