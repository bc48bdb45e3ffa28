BEGIN TRANSACTION;
CREATE TABLE jobs (
    tenant TEXT NOT NULL REFERENCES tenants,
    id INTEGER NOT NULL,
    key TEXT,
    component TEXT NOT NULL,
    status TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    -- In seconds since 1970.
    submitted INTEGER NOT NULL,
    ended INTEGER,
    -- The rest is JSON, with the largest last.
    -- The submission, cut short for lists.
    summary TEXT NOT NULL,
    submission TEXT NOT NULL,
    failure TEXT,
    -- Set while the job publishes: what `_SUCCESS` of its output was before, or JSON's null.
    earlier_output TEXT,
    stats TEXT,
    PRIMARY KEY (tenant, id),
    UNIQUE (tenant, key)
) STRICT;
INSERT INTO "jobs" VALUES('alice',1,'295da4ef4d80b79493e65cd5c310e311afb5dd764b460c4cfcf7cf2d89ebea13','dd0a218c135c9e05c3e6af9b4ae3359379fb9049a0617f52abdd4bba337aa0fb','succeeded',1,1799421470,1799421471,'{"component":"","name":"wordcount.wasm","paths":["/skewed","/out"],"flags":[],"key":null}','{"component":"dd0a218c135c9e05c3e6af9b4ae3359379fb9049a0617f52abdd4bba337aa0fb","name":"wordcount.wasm","paths":["/skewed","/out"],"flags":["--no-combine"],"key":"295da4ef4d80b79493e65cd5c310e311afb5dd764b460c4cfcf7cf2d89ebea13"}',NULL,NULL,'{"seconds":0.306157842,"phases":[{"name":"load","seconds":0.25653559},{"name":"map","seconds":0.010094154000000022},{"name":"shuffle","seconds":0.00007911799999998914},{"name":"reduce","seconds":0.01050103600000002},{"name":"commit","seconds":0.028947944000000003}],"counters":{"bytes_read":6002,"map_tasks":1,"map_input":1,"skipped":0,"map_output":3001,"combine_input":0,"combine_output":0,"spilled":0,"extra_passes":0,"shuffled_bytes":36012,"reduce_groups":2,"reduce_input":3001,"reduce_output":2,"bytes_written":11,"dropped_prints":0,"job":{}},"peak_memory":37724160,"shuffles":[{"stage":1,"parts":[{"part":0,"records":1,"bytes":12},{"part":1,"records":3000,"bytes":36000}],"heaviest_keys":[{"key":"b","records":3000}]}],"timeline":[{"phase":"map","worker":0,"tasks":1,"start":0.256627612,"end":0.263837127},{"phase":"reduce","worker":0,"tasks":1,"start":0.266740792,"end":0.275276579},{"phase":"reduce","worker":1,"tasks":1,"start":0.266810021,"end":0.276996188}]}');
INSERT INTO "jobs" VALUES('alice',2,'37e8a0b2d82acb4ee11a336de30b3479b47b5797f1f92becef1b6cb8d6df3d72','f6695790441c267bc5ffdabce4cc54fe1d79f2be1d2745ee0c32a603d00397e0','failed',1,1799421471,1799421471,'{"component":"","name":"helloworld.wasm","paths":["/in","/failed"],"flags":[],"key":null}','{"component":"f6695790441c267bc5ffdabce4cc54fe1d79f2be1d2745ee0c32a603d00397e0","name":"helloworld.wasm","paths":["/in","/failed"],"flags":[],"key":"37e8a0b2d82acb4ee11a336de30b3479b47b5797f1f92becef1b6cb8d6df3d72"}','{"message":"expected two fields with a comma between them, as in Hello,World\n  in /in, line 1: b a b","is_usage":false}',NULL,NULL);
INSERT INTO "jobs" VALUES('alice',3,'7c26653cabc22936f3b0d1f0b79c434b21a18c7220890060281849a0479ed5a3','fd6274b2fbf130635f99c4ffa8a630e5ccc490c5ac91d53507d393f3df1b7cc9','failed',1,1799421471,1799421473,'{"component":"","name":"grep.wasm","paths":["/in","/misused"],"flags":[],"key":null}','{"component":"fd6274b2fbf130635f99c4ffa8a630e5ccc490c5ac91d53507d393f3df1b7cc9","name":"grep.wasm","paths":["/in","/misused"],"flags":[],"key":"7c26653cabc22936f3b0d1f0b79c434b21a18c7220890060281849a0479ed5a3"}','{"message":"the job needs -D pattern=VALUE; it takes:\n  -D pattern=<Regex>  The regular expression whose matches are counted.","is_usage":true}',NULL,NULL);
INSERT INTO "jobs" VALUES('alice',4,'a4a461007f6147496cf034df3d01296a3c59a02818b56dd567301a24574efd79','46ad83d131ba61670eb28d3a78caf2694667bebe0edae45e3600a951ea2b78b3','killed',1,1799421473,1799421473,'{"component":"","name":"sort.wasm","paths":["/in","/killed"],"flags":[],"key":null}','{"component":"46ad83d131ba61670eb28d3a78caf2694667bebe0edae45e3600a951ea2b78b3","name":"sort.wasm","paths":["/in","/killed"],"flags":[],"key":"a4a461007f6147496cf034df3d01296a3c59a02818b56dd567301a24574efd79"}','{"message":"the job was killed","is_usage":false}',NULL,NULL);
INSERT INTO "jobs" VALUES('alice',5,'78996aad04693ae091992b689155ebc480b3e36835562192c71c2325820b1197','fd6274b2fbf130635f99c4ffa8a630e5ccc490c5ac91d53507d393f3df1b7cc9','running',1,1799421473,NULL,'{"component":"","name":"grep.wasm","paths":["/in","/running"],"flags":[],"key":null}','{"component":"fd6274b2fbf130635f99c4ffa8a630e5ccc490c5ac91d53507d393f3df1b7cc9","name":"grep.wasm","paths":["/in","/running"],"flags":["-D=pattern=a"],"key":"78996aad04693ae091992b689155ebc480b3e36835562192c71c2325820b1197"}',NULL,NULL,NULL);
INSERT INTO "jobs" VALUES('alice',6,'f85af3bb1cb08099b70c5096ff48d9cff82346fcb9c75b061397ff5926b83057','fd6274b2fbf130635f99c4ffa8a630e5ccc490c5ac91d53507d393f3df1b7cc9','queued',0,1799421473,NULL,'{"component":"","name":"grep.wasm","paths":["/in","/queued"],"flags":[],"key":null}','{"component":"fd6274b2fbf130635f99c4ffa8a630e5ccc490c5ac91d53507d393f3df1b7cc9","name":"grep.wasm","paths":["/in","/queued"],"flags":["-D=pattern=[a-z]","--separator=,","--overwrite","--memory=64M"],"key":"f85af3bb1cb08099b70c5096ff48d9cff82346fcb9c75b061397ff5926b83057"}',NULL,NULL,NULL);
CREATE TABLE tenants (
    name TEXT PRIMARY KEY,
    root TEXT NOT NULL,
    -- The SHA-256 of the token, or null once that is revoked.
    token_hash BLOB UNIQUE,
    -- JSON.
    quotas TEXT NOT NULL,
    -- The number of the tenant's latest job, which may have expired.
    last_job INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO "tenants" VALUES('alice','/data/alice',X'531DB3C2CBCEF65285974EC791516B14922071AFD57A08547E178AAE01E42701','{"memory":1073741824,"threads":3,"spill":7516192768,"run_time":{"secs":7200,"nanos":0},"stored":9663676416,"queued":11,"upload":5368709120,"rate":321,"weight":4}',6);
INSERT INTO "tenants" VALUES('bob','/data/bob',NULL,'{"memory":null,"threads":null,"spill":107374182400,"run_time":{"secs":21600,"nanos":0},"stored":107374182400,"queued":100,"upload":21474836480,"rate":500,"weight":1}',0);
CREATE INDEX jobs_by_status ON jobs (status, tenant, id);
COMMIT;
PRAGMA user_version = 1;
