#!/bin/sh
# Build a hive of three folders with the real playbook, and show memory, a conversation and code travelling between them.
set -eu
cd "$(dirname "$0")/.."
sandbox=$PWD/.sandbox

say() { printf '\n== %s\n' "$*"; }
on() {
    node=$1
    shift
    python3 -c 'import shlex, sys; print(sys.argv[1] + "$ pi-hive", shlex.join(sys.argv[2:]))' "$node" "$@"
    "$sandbox/$node/bin/pi-hive" "$@" --dir "$sandbox/$node/agent"
}
# What pi's extension asks of the engine after each answer.
answered() {
    python3 -c 'import json, os; print(json.dumps({"id": 1, "name": "projects.after_answer", "given": {}, "cwd": os.getcwd(), "env": dict(os.environ)}))' |
        "$sandbox/$1/bin/pi-hive" serve --dir "$sandbox/$1/agent" >/dev/null
}
session() { python3 -c 'import uuid; print(uuid.uuid4())'; }

say "Bringing up master, wsl and air in .sandbox"
ANSIBLE_HOME=$PWD/.ansible ansible-playbook -i inventory/local.yml site.yml -e '{"hive_carry_work": true}' </dev/null

say "wsl and air each write memory, neither knowing of the other"
now=$(date -u '+%Y-%m-%d %H:%M')
echo "- $now | $(session) | Moved the backups to the NAS" | tee -a .sandbox/wsl/agent/memory/episodic-memory.md
echo "- $now | $(session) | Booked the train to Basel" | tee -a .sandbox/air/agent/memory/episodic-memory.md

say "They sync, and master has both lines"
on wsl sync
on air sync
on master sync
cat .sandbox/master/agent/memory/episodic-memory.md

say "A conversation on wsl. The demo has no model, so this writes pi's transcript and syncs as the extension does"
id=$(session) time=$(date -u '+%Y-%m-%dT%H:%M:%S.000Z')
folder=.sandbox/wsl/agent/sessions/--home-me-code-greenhouse--
mkdir -p "$folder"
cat >"$folder/$(echo "$time" | tr :. --)_$id.jsonl" <<END
{"type":"session","version":3,"id":"$id","timestamp":"$time","cwd":"/home/me/code/greenhouse"}
{"type":"message","id":"a1","parentId":null,"timestamp":"$time","message":{"role":"user","content":"Why does the greenhouse sensor drop out at night?"}}
{"type":"message","id":"a2","parentId":"a1","timestamp":"$time","message":{"role":"assistant","content":[{"type":"text","text":"Its battery gets too cold."}],"api":"demo","provider":"demo","model":"demo","usage":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"totalTokens":0,"cost":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"total":0}},"stopReason":"stop"}}
END
on wsl sync

say "air lists it, and \`pi-hive continue $id\` would carry on from its last turn"
on air sync
on air sessions

say "wsl closes the session, as /remember does inside pi"
echo "The greenhouse sensor dropped out because its battery was cold. Next: insulate the case." |
    on wsl close --session-id "$id" --summary "Fixed the greenhouse sensor" --diary -

say "air starts its next session, and already knows"
on air load

say "air searches the hive"
on air recall greenhouse battery

say "The greenhouse has a repo, with a clone on wsl and one on air"
code=$sandbox/demo-code
export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=me GIT_AUTHOR_EMAIL=me@wsl GIT_COMMITTER_NAME=me GIT_COMMITTER_EMAIL=me@wsl
rm -rf "$code"
git init --quiet -b main "$code/wsl"
cd "$code/wsl"
echo 'INTERVAL = 60' >sensor.py
git add sensor.py
git commit --quiet -m "Read the sensor"
git clone --quiet --bare . ../greenhouse.git
git remote add origin "$code/greenhouse.git"
git fetch --quiet
git clone --quiet "$code/greenhouse.git" ../air

say "On wsl: a branch, a commit that is not pushed, and a new file. After each answer, the extension carries them"
git switch --quiet -c cold-nights
echo 'NIGHT_INTERVAL = 600' >>sensor.py
git commit --quiet -am "Read less often at night"
echo 'print("heater on")' >heater.py
answered wsl
git status --short

say "air brings the code. After a move, pi offers this by itself"
cd "$code/air"
on air sync
on air bring
git --no-pager log --oneline --decorate

say "air goes on by hand, and cron's next sync carries that"
git add heater.py
git commit --quiet -m "Heat the case"
echo 'print("heater off")' >>heater.py
on air sync

say "Back on wsl, which has an edit of its own by now. air's work arrives, and the edit stays"
cd "$code/wsl"
echo 'Order a thermostat.' >TODO
on wsl sync
on wsl bring
git --no-pager log --oneline --decorate
git status --short
cat heater.py

say "The hive stays in .sandbox: try .sandbox/air/bin/pi-hive status"
