-- Reviews of format 1. Every release must open them, so this never changes.
PRAGMA user_version = 1;
CREATE TABLE reviews (id INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE frames (id INTEGER PRIMARY KEY, rgb BLOB, ir BLOB, profile TEXT);
INSERT INTO reviews VALUES(1,'{"id":1,"camera":"yard","time":"2027-01-15T08:00:00Z","captured_at":null,"marks":[{"label":"person","corners":[0.1,0.2,0.3,0.4],"verdict":"false","track_id":7}],"revision":3}');
INSERT INTO frames VALUES(1,X'636F6C6F7572',X'746865726D616C','{"palette":"black-hot"}');
INSERT INTO reviews VALUES(2,'{"id":2,"camera":"yard","time":"2027-01-15T09:00:00Z","captured_at":"12.5","marks":[],"revision":1}');
INSERT INTO frames VALUES(2,NULL,X'746865726D616C','{}');
