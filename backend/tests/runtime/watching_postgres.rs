//! Holds up the server's statements, and looks at what they are doing.

use sqlx::{AssertSqlSafe, Executor, PgConnection};

use crate::support::{Server, until};

/// Locks a table until the connection that is returned is dropped.
pub async fn lock_table(server: &Server, table: &str) -> PgConnection {
    let mut conn = server.database().await;
    conn.execute(AssertSqlSafe(format!("BEGIN; LOCK TABLE {table}")))
        .await
        .unwrap();
    conn
}

/// Waits until exactly this many statements wait for a lock.
pub async fn await_blocked(server: &Server, expected: i64) {
    let mut conn = server.database().await;
    let count_blocked = async || {
        let query = sqlx::query_scalar("SELECT count(*) FROM pg_locks WHERE NOT granted");
        query.fetch_one(&mut conn).await.unwrap()
    };
    until(count_blocked, |blocked: &i64| *blocked == expected).await;
}

/// Makes every write to these tables fail with an SQLSTATE, until [`stop_failing`].
pub async fn fail_writes(server: &Server, tables: &[&str], sqlstate: &str) {
    let mut script = format!(
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql
         AS $$ BEGIN RAISE 'a planted fault' USING ERRCODE = '{sqlstate}'; END $$;"
    );
    for table in tables {
        script += &format!(
            "CREATE TRIGGER fail BEFORE INSERT OR UPDATE ON {table} EXECUTE FUNCTION fail();"
        );
    }
    server
        .database()
        .await
        .execute(AssertSqlSafe(script))
        .await
        .unwrap();
}

pub async fn stop_failing(server: &Server) {
    server.execute_sql("DROP FUNCTION fail CASCADE").await;
}
