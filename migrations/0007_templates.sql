CREATE TABLE templates (
    id uuid PRIMARY KEY,
    -- Null for a draft.
    cluster_id uuid REFERENCES clusters,
    -- A kind belongs to one API group.
    kind text NOT NULL,
    name text NOT NULL,
    latest_revision integer NOT NULL DEFAULT 0,
    live_revision integer,
    applied_revision integer,
    -- The object as the cluster last had it, with the resourceVersion and time of that look.
    live jsonb,
    live_version bigint NOT NULL DEFAULT 0,
    seen_at timestamptz,
    -- Set while an apply is under way, so that seeing it makes no second revision.
    pending_revision integer,
    pending_manifest jsonb,
    -- The images that it last selected, and the revision that was live then.
    images text[],
    images_revision integer,
    archived_at timestamptz,
    UNIQUE (cluster_id, kind, name)
);
CREATE INDEX templates_name ON templates (name, id);

CREATE TABLE revisions (
    template_id uuid NOT NULL REFERENCES templates,
    number integer NOT NULL,
    origin text NOT NULL,
    author text,
    message text,
    source text NOT NULL,
    created_at timestamptz NOT NULL,
    -- Set when it takes effect: when, the manifest with its defaults, and what it passes on to nodes.
    live_at timestamptz,
    live_manifest jsonb,
    legacy jsonb,
    PRIMARY KEY (template_id, number)
);

CREATE TABLE image_changes (
    template_id uuid NOT NULL REFERENCES templates,
    at timestamptz NOT NULL,
    revision integer NOT NULL,
    old_images text[] NOT NULL,
    new_images text[] NOT NULL
);
CREATE INDEX image_changes_template ON image_changes (template_id, at);

-- Derived with each node. It names templates that may not have been seen yet, so it has no key into them.
CREATE TABLE node_templates (
    node_id uuid NOT NULL REFERENCES nodes ON DELETE CASCADE,
    cluster_id uuid NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    -- Null if it is older than every known revision.
    revision integer,
    is_live boolean NOT NULL,
    PRIMARY KEY (node_id, kind)
);
CREATE INDEX node_templates_revision ON node_templates (cluster_id, kind, name, revision);
CREATE INDEX node_templates_live ON node_templates (cluster_id, kind, name) WHERE is_live;

CREATE TABLE previews (
    id uuid PRIMARY KEY,
    cluster_id uuid NOT NULL REFERENCES clusters,
    created_at timestamptz NOT NULL,
    -- The text that was previewed, the reply, and exactly what applying will send.
    source text NOT NULL,
    body jsonb NOT NULL,
    steps jsonb NOT NULL,
    outcome jsonb,
    -- The templates that applying it changed.
    changed uuid[] NOT NULL DEFAULT '{}'
);
CREATE INDEX previews_unapplied ON previews (created_at) WHERE outcome IS NULL;
CREATE INDEX previews_changed ON previews USING gin (changed);
