-- A file of version 1, with a row in every table. All values are invented.
PRAGMA application_id = 1397902921;
PRAGMA user_version = 1;
CREATE TABLE account(id INTEGER PRIMARY KEY, soid INTEGER NOT NULL, profile_setup_completed INTEGER NOT NULL) STRICT;
CREATE TABLE characters(slot INTEGER PRIMARY KEY, soid INTEGER UNIQUE, race INTEGER, gender INTEGER, class INTEGER, level INTEGER,
    preview_available INTEGER, appearance_value REAL, last_orbited_destination INTEGER, content_bypass INTEGER,
    equipped_title INTEGER, acquired_subclass_mask INTEGER, next_inventory_serial INTEGER) STRICT;
CREATE TABLE items(character_slot INTEGER REFERENCES characters(slot), location INTEGER, position INTEGER,
    instance_soid INTEGER UNIQUE, definition_hash INTEGER, level INTEGER, quantity INTEGER, mutation_serial INTEGER, flags INTEGER,
    socket_policy INTEGER, plug_count INTEGER, movement_ability INTEGER, grenade_ability INTEGER, super_ability INTEGER,
    melee_ability INTEGER, class_ability INTEGER, PRIMARY KEY(character_slot, location, position)) STRICT;
CREATE TABLE sockets(instance_soid INTEGER REFERENCES items(instance_soid) ON DELETE CASCADE, lane INTEGER, plug_hash INTEGER,
    PRIMARY KEY(instance_soid, lane)) STRICT;
CREATE TABLE profile_items(position INTEGER PRIMARY KEY, instance_soid INTEGER, definition_hash INTEGER, quantity INTEGER,
    mutation_serial INTEGER) STRICT;
CREATE TABLE character_stacks(character_slot INTEGER REFERENCES characters(slot), position INTEGER, definition_hash INTEGER,
    quantity INTEGER, mutation_serial INTEGER, PRIMARY KEY(character_slot, position)) STRICT;
CREATE TABLE dismantle_rewards(position INTEGER PRIMARY KEY, definition_hash INTEGER, quantity INTEGER, tier_mask INTEGER,
    class_mask INTEGER, masterwork INTEGER) STRICT;
CREATE TABLE unlocks(character_slot INTEGER, bank INTEGER, slot INTEGER, lane INTEGER, value INTEGER,
    PRIMARY KEY(character_slot, bank, slot, lane)) STRICT;
CREATE TABLE family5(kind INTEGER, position INTEGER, slot INTEGER, value INTEGER, PRIMARY KEY(kind, position), UNIQUE(kind, slot)) STRICT;
CREATE TABLE entitlements(position INTEGER PRIMARY KEY, name TEXT, ownership INTEGER) STRICT;
CREATE TABLE bootstrap(name TEXT PRIMARY KEY, completed INTEGER) STRICT;
CREATE TABLE pending_rewards(id INTEGER PRIMARY KEY AUTOINCREMENT, character_slot INTEGER, kind INTEGER, definition_hash INTEGER,
    quantity INTEGER) STRICT;

INSERT INTO account VALUES (1, -256, 1);
INSERT INTO characters VALUES (0, -255, 2, 1, 2, 40, 1, 0.25, 4000000000, 1, 9, -2, 12);
INSERT INTO items VALUES (0, 0, 16, 101, 4294967295, 75, 1, 3, 5, 1, 3, 5, 8, 20, 21, 3), (0, 1, 0, 102, 1021, 76, 1, 4, 0, 0, 0, 4, 7, 10, 11, 2);
INSERT INTO sockets VALUES (101, 0, 31), (101, 2, 32);
INSERT INTO profile_items VALUES (0, 103, 1003, 6, 7);
INSERT INTO character_stacks VALUES (0, 0, 1004, 8, 9);
INSERT INTO dismantle_rewards VALUES (0, 1001, 10, 16, 1, 2);
INSERT INTO unlocks VALUES (0, 7, 4, 1, -11), (-1, 0, 12, 0, 2);
INSERT INTO family5 VALUES (0, 0, 13, 2), (1, 0, 14, -15);
INSERT INTO entitlements VALUES (0, 'none', 0), (1, 'pack', 1), (2, '1234', 2);
INSERT INTO bootstrap VALUES ('seeded', 1);
INSERT INTO pending_rewards VALUES (16, 0, 1, 1002, 17);
