"""LISTEN and NOTIFY in traces, claims, variables and searches."""

import json

import pytest

from test_explore import explore, scenario

TASKS = """CREATE TABLE task (id serial PRIMARY KEY);
    CREATE FUNCTION wake() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN PERFORM pg_notify('task', new.id::text); RETURN NULL; END $$;
    CREATE TRIGGER wake AFTER INSERT ON task FOR EACH ROW EXECUTE FUNCTION wake()"""
LOOK = {"sql": "SELECT count(*) FROM task", "into": "seen"}
ODD = 'a "b" \\ {c},'


def busy_listener(claim):
    steps = [("A", "LISTEN one; LISTEN two"), ("B", "BEGIN; NOTIFY one"), ("B", "COMMIT"),
             ("A", "BEGIN"), ("B", f"SELECT pg_notify('two', '{ODD}')"), ("A", "COMMIT")]
    steps = [{"session": session, "sql": sql} for session, sql in steps]
    steps[3]["expect"] = {"notified": ["one"]}
    steps[5]["expect"] = {"notified": claim}
    return json.dumps({"steps": steps, "invariants": [
        {"eventually": f":A.notifications = ARRAY['', '{ODD}']"},
        {"eventually": ":A.notification_channels = '{one,two}' AND :B.notifications = '{}'"}]})


def test_notification_arrives_at_the_commit_or_when_its_listener_is_free(isolate):
    text = busy_listener([["two", ODD]])
    done = isolate("run", "-", "--format", "json", input=text)
    assert done.returncode == 0, done.stdout + done.stderr
    steps = json.loads(done.stdout)["scenarios"][0]["steps"]
    heard = {step["number"]: step["notifications"] for step in steps if "notifications" in step}
    assert heard == {3: [{"to": "A", "from": "B", "channel": "one", "payload": ""}],
                     6: [{"to": "A", "from": "B", "channel": "two", "payload": ODD}]}
    assert ".. A is notified on one" in isolate("run", "-", input=text).stdout


@pytest.mark.parametrize("claim, status, words", [
    ([], 1, "should have been notified of nothing"), ([["two", "x"]], 1, "notified of (two, x)"),
    ("two", 2, "takes one list"), ([["a", "b", "c"]], 2, "only a channel and a payload")])
def test_wrong_claim_about_notifications(isolate, claim, status, words):
    done = isolate("run", "-", input=busy_listener(claim))
    assert done.returncode == status and words in " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize("worker, status", [([LOOK, "LISTEN task"], 1), (["LISTEN task", LOOK], 0)])
@pytest.mark.parametrize("producer", [["INSERT INTO task DEFAULT VALUES"],
                                      ["BEGIN", "INSERT INTO task DEFAULT VALUES", "COMMIT"]])
def test_search_finds_the_order_that_loses_a_notification(isolate, worker, producer, status):
    text = scenario(producer, worker, setup=TASKS,
                    invariants=[{"eventually": ":S2.seen + cardinality(:S2.notifications) > 0"}])

    # Seen, heard of, and either neither or both.
    assert explore(isolate, text, "--all", status=status)["outcomes"] == 3
