CREATE TABLE users (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    role text NOT NULL,
    password_hash text,
    -- For single sign-on: the provider's issuer, a space, and its id for the user.
    subject text UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    CHECK ((password_hash IS NULL) <> (subject IS NULL))
);
CREATE UNIQUE INDEX users_name ON users (lower(name));

-- Sessions, tokens and set-up links keep only the SHA-256 of their secret.
CREATE TABLE sessions (
    secret_hash bytea PRIMARY KEY,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

CREATE TABLE tokens (
    id uuid PRIMARY KEY,
    name text NOT NULL CONSTRAINT tokens_name UNIQUE,
    role text NOT NULL,
    secret_hash bytea NOT NULL UNIQUE,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    last_used_at timestamptz
);

CREATE TABLE setup_links (
    secret_hash bytea PRIMARY KEY,
    expires_at timestamptz NOT NULL
);

CREATE TABLE audit_entries (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT date_trunc('second', now()),
    actor text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL
);
