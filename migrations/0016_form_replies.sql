-- The replies to forms that were just sent, so that a double click is handled once, whichever process gets it.
CREATE TABLE form_replies (
    id bytea PRIMARY KEY,
    -- Null while the form is being handled. It may hold a new token, so it is encrypted with a key that only the sender has.
    reply bytea,
    expires_at timestamptz NOT NULL
);
