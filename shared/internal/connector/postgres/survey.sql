-- All that the connector needs of the catalog, as one JSON document. It is one statement, so it has one snapshot, and it
-- calls no function that locks a table, so it never waits for a migration. Through to_jsonb, a column that an older server
-- lacks is null.
--
-- $1: schemas. $2 and $3: the schemas and the names of more tables. $4: the publication.
WITH RECURSIVE listed AS (
  SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE n.nspname = ANY ($1::text[]::name[]) AND c.relkind IN ('r', 'p')
  UNION
  SELECT c.oid FROM unnest($2::text[], $3::text[]) AS named (nspname, relname)
    JOIN pg_namespace n ON n.nspname = named.nspname::name
    JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = named.relname::name
), family AS (
  SELECT oid FROM listed
  UNION
  SELECT i.inhrelid FROM family f JOIN pg_inherits i ON i.inhparent = f.oid
), used (relid, typid) AS (
  -- The types that each table's values are made of, but for PostgreSQL's own, which never change.
  SELECT a.attrelid, a.atttypid FROM listed l JOIN pg_attribute a ON a.attrelid = l.oid WHERE a.atttypid >= 16384
  UNION
  SELECT u.relid, part.typid FROM used u JOIN pg_type t ON t.oid = u.typid, LATERAL (
    VALUES (t.typbasetype), (t.typelem)
    UNION ALL SELECT a.atttypid FROM pg_attribute a WHERE a.attrelid = t.typrelid
    UNION ALL SELECT r.rngsubtype FROM pg_range r WHERE t.oid IN (r.rngtypid, (to_jsonb(r) ->> 'rngmultitypid')::oid)
  ) part (typid) WHERE part.typid >= 16384
), spelling AS (
  -- The row versions of what a value's text depends on: an enum's labels, and a composite type's fields.
  SELECT u.relid, string_agg(part.version, ' ' ORDER BY part.version) AS versions
  FROM used u JOIN pg_type t ON t.oid = u.typid, LATERAL (
    SELECT e.oid || ':' || e.xmin FROM pg_enum e WHERE e.enumtypid = t.oid
    UNION ALL SELECT a.attrelid || '.' || a.attnum || ':' || a.xmin FROM pg_attribute a WHERE a.attrelid = t.typrelid AND a.attnum > 0
  ) part (version) GROUP BY u.relid
)
SELECT json_build_object(
  'time', clock_timestamp(),
  'flushed', (pg_current_wal_flush_lsn() - '0/0')::int8,
  'snapshot', pg_current_snapshot()::text,
  'held', (SELECT (pg_current_wal_lsn() - restart_lsn)::int8 FROM pg_replication_slots WHERE slot_name = $4::text::name),
  'publication', (
    SELECT json_build_object(
      'version', p.oid || ':' || p.xmin,
      'owned', pg_has_role(p.pubowner, 'USAGE'),
      'whole', p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate AND p.pubviaroot AND NOT p.puballtables
        AND coalesce(to_jsonb(p) ->> 'pubgencols', 'n') = 'n',
      'members', (
        SELECT json_agg(json_build_object(
          'oid', r.oid::int8, 'table', c.oid::int8, 'schema', n.nspname, 'name', c.relname,
          'sql_name', format('%I.%I', n.nspname, c.relname),
          'filtered', coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL) ORDER BY n.nspname, c.relname)
        FROM pg_publication_rel r JOIN pg_class c ON c.oid = r.prrelid JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE r.prpubid = p.oid))
    FROM pg_publication p WHERE p.pubname = $4::text::name),
  'relations', (
    SELECT json_agg(json_build_object(
      'oid', c.oid::int8, 'schema', n.nspname, 'name', c.relname, 'sql_name', format('%I.%I', n.nspname, c.relname),
      'kind', c.relkind, 'logged', c.relpersistence = 'p' AND c.relkind <> 'f', 'file', c.relfilenode::int8,
      'estimate', greatest(c.reltuples, 0)::int8,
      'readable', has_table_privilege(c.oid, 'SELECT'), 'owned', pg_has_role(c.relowner, 'USAGE'),
      'filtered', row_security_active(c.oid),
      'is_partition', c.relispartition,
      'parents', ARRAY(SELECT inhparent::int8 FROM pg_inherits WHERE inhrelid = c.oid),
      'attachment', (SELECT min(xmin::text) FROM pg_inherits WHERE inhrelid = c.oid),
      -- ATTACH writes each column's row again, so one that is still from the command that made the table rules that out.
      'born_attached', EXISTS (
        SELECT FROM pg_attribute a, pg_type y
        WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attislocal AND y.oid = c.reltype AND a.xmin = y.xmin AND a.cmin = y.cmin),
      'identity', c.relreplident,
      'indexes', (
        SELECT json_agg(json_build_object(
          'primary', i.indisprimary, 'identity', i.indisreplident, 'deferrable', NOT i.indimmediate,
          'origin', coalesce(
            (SELECT min(k.oid) FROM pg_constraint k WHERE k.conrelid = c.oid AND k.conindid = i.indexrelid AND k.contype IN ('p', 'u')),
            i.indexrelid)::int8,
          'columns', ARRAY(
            SELECT a.attname FROM unnest(i.indkey) WITH ORDINALITY AS k (attnum, n), pg_attribute a
            WHERE k.n <= i.indnkeyatts AND a.attrelid = c.oid AND a.attnum = k.attnum ORDER BY k.n)))
        FROM pg_index i WHERE i.indrelid = c.oid AND (i.indisprimary OR i.indisreplident)),
      'columns', (
        SELECT json_agg(json_build_object(
          'name', a.attname, 'number', a.attnum, 'type', a.atttypid::int8, 'modifier', a.atttypmod,
          'generated', a.attgenerated <> '', 'version', a.xmin::text) ORDER BY a.attnum)
        FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
      'spelling', s.versions) ORDER BY n.nspname, c.relname)
    FROM family f JOIN pg_class c ON c.oid = f.oid JOIN pg_namespace n ON n.oid = c.relnamespace
      LEFT JOIN spelling s ON s.relid = c.oid)
)::text
