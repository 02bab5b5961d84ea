-- A journal of format 1 with every kind of slot. Every later release must open it: never edit it.
PRAGMA application_id = 1768186211;
PRAGMA user_version = 1;
PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    agent TEXT NOT NULL, handle TEXT NOT NULL, time TEXT NOT NULL, code TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'committed', 'reverted'))
  ) STRICT;
INSERT INTO "cells" VALUES(1,'fixture','h51ef8fdb','2026-12-25T20:48:22.043Z','db.names.setName(0x1000, "add_five"); db.comments.setAt(0x100a, "größer"); db.comments.setAt(0x1000, "Adds five", { kind: "function" }); db.bookmarks.setAt(0x1015, "begin here");','committed');
INSERT INTO "cells" VALUES(2,'fixture','h2ef1adec','2026-12-25T20:48:23.370Z','db.types.parseDeclarations("struct pair { int left; int right; };"); db.types.applyAt(0x100f, "long answer(void)"); db.heads.create(0x1050, "struct pair");','committed');
INSERT INTO "cells" VALUES(3,'fixture','h58f181b8','2026-12-25T20:48:24.481Z','db.functions.setLocalVariable(0x1000, "a1", { name: "amount", type: "int" }); db.functions.setStackVariable(0x1000, -12, { name: "saved", type: "int" }); db.instructions.setOperand(0x100f, 1, { radix: 2 });','committed');
INSERT INTO "cells" VALUES(4,'fixture','h3e287882','2026-12-25T20:48:25.594Z','db.bytes.patchBytesAt(0x1040, [0x6a]); db.functions.remove(0x101b); db.segments.add({ name: "RAM", start: 0x8000, end: 0x9000, permissions: "rw-" });','committed');
INSERT INTO "cells" VALUES(5,'fixture','h0f67d696','2026-12-25T20:48:26.669Z','db.names.setName(0x100f, "mistake")','committed');
INSERT INTO "cells" VALUES(6,'fixture','h64fba52f','2026-12-25T20:48:27.817Z','db.history.undo(5)','committed');
CREATE TABLE edits (
    id INTEGER PRIMARY KEY,
    cell INTEGER NOT NULL REFERENCES cells ON DELETE CASCADE,
    method TEXT NOT NULL, slot TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL,
    exact INTEGER NOT NULL
  ) STRICT;
INSERT INTO "edits" VALUES(1,1,'names.setName','{"kind":"name","address":"0x1000"}','null','"add_five"',1);
INSERT INTO "edits" VALUES(2,1,'comments.setAt','{"kind":"lineComment","address":"0x100a"}','null','"größer"',1);
INSERT INTO "edits" VALUES(3,1,'comments.setAt','{"kind":"functionComment","address":"0x1000"}','null','"Adds five"',1);
INSERT INTO "edits" VALUES(4,1,'bookmarks.setAt','{"kind":"bookmark","address":"0x1015"}','null','"begin here"',1);
INSERT INTO "edits" VALUES(5,2,'types.parseDeclarations','{"kind":"type","key":"pair"}','null','"struct pair {\n  int left;\n  int right;\n};"',1);
INSERT INTO "edits" VALUES(6,2,'types.applyAt','{"kind":"appliedType","address":"0x100f"}','null','"long (void)"',1);
INSERT INTO "edits" VALUES(7,2,'heads.create','{"kind":"head","address":"0x1050"}','null','{"kind":"data","type":"struct pair","size":8}',1);
INSERT INTO "edits" VALUES(8,3,'functions.setLocalVariable','{"kind":"variableName","address":"0x1000","key":"argument:0"}','null','"amount"',1);
INSERT INTO "edits" VALUES(9,3,'functions.setLocalVariable','{"kind":"variableType","address":"0x1000","key":"argument:0"}','null','"int"',1);
INSERT INTO "edits" VALUES(10,3,'functions.setStackVariable','{"kind":"frameName","address":"0x1000","key":"stack:-12"}','null','"saved"',1);
INSERT INTO "edits" VALUES(11,3,'functions.setStackVariable','{"kind":"frameType","address":"0x1000","key":"stack:-12"}','null','"int"',1);
INSERT INTO "edits" VALUES(12,3,'instructions.setOperand','{"kind":"operand","address":"0x100f","key":"1"}','null','{"enum":null,"radix":2}',1);
INSERT INTO "edits" VALUES(13,4,'bytes.patchBytesAt','{"kind":"bytes","address":"0x1040","size":1}','"68"','"6a"',1);
INSERT INTO "edits" VALUES(14,4,'functions.remove','{"kind":"function","address":"0x101b"}','true','false',1);
INSERT INTO "edits" VALUES(15,4,'segments.add','{"kind":"segment","address":"0x8000"}','null','{"name":"RAM","end":"0x9000","permissions":"rw-"}',1);
INSERT INTO "edits" VALUES(16,5,'names.setName','{"kind":"name","address":"0x100f"}','null','"mistake"',1);
INSERT INTO "edits" VALUES(17,6,'names.setName','{"kind":"name","address":"0x100f"}','"mistake"','null',1);
CREATE TABLE journal (id TEXT NOT NULL, follows TEXT) STRICT;
INSERT INTO "journal" VALUES('c62713fb-6185-4d76-86b2-e5015eaff1a0',NULL);
CREATE TABLE proposals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL, time TEXT NOT NULL, code TEXT NOT NULL
  ) STRICT;
INSERT INTO "proposals" VALUES(1,'fixture','2026-12-25T20:48:28.614Z','db.names.setName(0x100f, "answer")');
CREATE TABLE proposed_edits (
    id INTEGER NOT NULL,
    proposal INTEGER NOT NULL REFERENCES proposals ON DELETE CASCADE,
    method TEXT NOT NULL, slot TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL,
    PRIMARY KEY (proposal, id)
  ) STRICT;
INSERT INTO "proposed_edits" VALUES(1,1,'names.setName','{"kind":"name","address":"0x100f"}','null','"answer"');
CREATE TABLE undos (
    cell INTEGER NOT NULL REFERENCES cells ON DELETE CASCADE,
    undone INTEGER NOT NULL REFERENCES cells ON DELETE CASCADE
  ) STRICT;
INSERT INTO "undos" VALUES(6,5);
CREATE INDEX edits_by_cell ON edits (cell);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('proposals',1);
COMMIT;
