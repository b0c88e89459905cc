-- A history of format 1. Every release must open it, so it never changes.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE events (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, kind INTEGER NOT NULL, evidence INTEGER,
    json TEXT NOT NULL);
INSERT INTO "events" VALUES(1,1800000000.0,1,1,'{"id":1,"time":"2027-01-15T08:00:00Z","type":"cross","camera":"yard","zone":"fence","label":"person","track_id":1,"score":null,"box":null,"picture":true,"captured_at":null,"direction":"right"}');
INSERT INTO "events" VALUES(2,1800000000.0,2,1,'{"id":2,"time":"2027-01-15T08:00:00Z","type":"enter","camera":"yard","zone":"gate","label":"person","track_id":1,"score":null,"box":null,"picture":true,"captured_at":null}');
CREATE TABLE evidence (id INTEGER PRIMARY KEY, picture BLOB, rgb BLOB, ir BLOB, result BLOB);
INSERT INTO "evidence" VALUES(1,X'70696374757265',X'636F6C6F7572',X'746865726D616C',X'7B7D');
CREATE TABLE kinds (
    id INTEGER PRIMARY KEY, camera TEXT, zone TEXT, label TEXT, type TEXT,
    UNIQUE (camera, zone, label, type));
INSERT INTO "kinds" VALUES(1,'yard','fence','person','cross');
INSERT INTO "kinds" VALUES(2,'yard','gate','person','enter');
CREATE TABLE progress (name TEXT PRIMARY KEY, last_id INTEGER NOT NULL);
INSERT INTO "progress" VALUES('hook',1);
INSERT INTO "progress" VALUES('newest',2);
CREATE TABLE unended (key TEXT PRIMARY KEY, json TEXT NOT NULL);
INSERT INTO "unended" VALUES('["yard", "gate", 1]','{"id":2,"time":"2027-01-15T08:00:00Z","type":"enter","camera":"yard","zone":"gate","label":"person","track_id":1,"score":null,"box":null,"picture":true,"captured_at":null}');
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_kind ON events (kind, time);
CREATE INDEX events_by_evidence ON events (evidence) WHERE evidence IS NOT NULL;
COMMIT;
