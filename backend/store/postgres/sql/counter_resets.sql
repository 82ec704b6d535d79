-- For each identity column, a statement that sets its counter to the highest value in the column.
SELECT format(
           'SELECT setval(pg_get_serial_sequence(%L, %L), max(%2$I)) FROM %3$I',
           quote_ident(table_name), column_name, table_name
       ) AS "statement!"
FROM information_schema.columns
WHERE table_schema = current_schema() AND is_identity = 'YES'
