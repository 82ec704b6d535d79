-- All sources of prices, newest first, each with the later imports that replaced some of its own.
SELECT
    s.id AS "id: PriceSourceId",
    s.name, s.imported_by, s.prices, s.ignored_columns, s.created_at,
    s.unusable_rows AS "unusable_rows: Json<UnusableRows>",
    (
        SELECT json_agg(
            json_build_object('id', later.id, 'name', later.name, 'prices', r.prices)
            ORDER BY later.id
        )
        FROM price_replacements r
        JOIN price_sources later ON later.id = r.later_id
        WHERE r.earlier_id = s.id
    ) AS "replaced_by: Json<Vec<PriceOverlap>>"
FROM price_sources s
ORDER BY s.id DESC
