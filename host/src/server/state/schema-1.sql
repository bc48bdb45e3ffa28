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

CREATE INDEX jobs_by_status ON jobs (status, tenant, id);
