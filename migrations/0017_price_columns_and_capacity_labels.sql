-- The columns of an imported file that were not read.
ALTER TABLE price_sources ADD COLUMN ignored_columns text[];

-- A team's own node labels that say how a machine is bought.
CREATE TABLE capacity_labels (
    id uuid PRIMARY KEY,
    key text NOT NULL,
    value text NOT NULL,
    capacity_type text NOT NULL,
    UNIQUE (key, value)
);
