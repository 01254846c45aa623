// Two requests that share one connection, so that each waits in the pool's queue behind the other.
import assert from "node:assert";
import pg from "pg";
import { request } from "./isolate-tags.cjs";

const pool = new pg.Pool({ max: 1 });
const select = { name: "select", text: "SELECT balance FROM account WHERE id = $1" };

async function deposit(amount) {
  const [{ balance }] = (await pool.query(select, [1])).rows; // the read
  await pool.query("UPDATE account SET balance = $1 WHERE id = 1", [balance + amount]); // the write
}

await pool.query("CREATE TABLE account (id int, balance int); INSERT INTO account VALUES (1, 0)");
await Promise.all([1, 2].map((amount) => request(() => deposit(amount))));

const client = await pool.connect();
await client.query(select, [1]);
const uses = "SELECT (generic_plans + custom_plans)::int AS n FROM pg_prepared_statements";
assert.deepEqual((await client.query(uses)).rows, [{ n: 3 }]);
client.release();
await pool.end();
