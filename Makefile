PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.cache/pi/bin:$(PATH)
# Tests start the engine thousands of times, and each start would compile it anew.
unexport PYTHONDONTWRITEBYTECODE
export MOLECULE_GLOB := molecule/*/molecule.yml
SCENARIOS ?= default tailnet wsl
NOT_ENGINE := $(addprefix --ignore=tests/,install pi pi_install provision upgrade)

# A set-up script exits 77 where it cannot work. That skips what needs it, except in CI.
with = status=0; scripts/$(1).sh || status=$$?; \
	if [ $$status = 77 ] && [ -z "$$CI" ]; then echo "SKIPPED: $@, for the reason above."; exit 0; fi; \
	[ $$status = 0 ] || exit $$status

.PHONY: setup demo test check lint lint-python typescript sshd hosts tailscale unit molecule test-tailnet test-floor test-newest test-pi-oldest test-pi-newest test-ansible-range soak bench

setup: .venv/.ansible inventory/hosts.yml

inventory/hosts.yml:
	@scripts/inventory.sh

demo: setup
	scripts/demo.sh

# The downloads and builds for molecule, which later runs skip, go on beside pytest.
test: .venv/.tests
	$(MAKE) --jobs --output-sync lint hosts tailscale unit
	$(MAKE) molecule

# For use between edits: nothing that needs Ansible, pi or containers, or that is marked as slow.
check: lint-python
	pytest -n 2 --dist worksteal -m 'not slow' $(NOT_ENGINE)

lint: lint-python
	ansible-lint </dev/null

lint-python: .venv/.tests
	ruff check .
	ruff format --check .
	lint-imports --no-cache --no-logo
	mypy
	mypy molecule/shared/hosts.py benchmarks

typescript:
	@$(call with,test-pi); tsc -p tsconfig.json

sshd:
	@$(call with,test-sshd)

# After sshd, because only one apt can run at a time.
hosts: sshd
	@$(call with,test-hosts)

tailscale:
	@$(call with,test-tailnet)

unit: .venv/.tests typescript sshd
	pytest -n 2 --dist worksteal

# Scenarios share no hosts and often wait, so they run side by side. Each prints its output when it ends.
molecule: .venv/.tests
	@$(call with,test-hosts); $(MAKE) --jobs --output-sync $(SCENARIOS:%=scenario-%)

scenario-%:
	molecule test -s $* </dev/null

scenario-tailnet:
	@$(call with,test-tailnet); molecule test -s tailnet </dev/null

scenario-wsl:
	@$(call with,test-pi); molecule test -s wsl </dev/null

test-tailnet:
	$(MAKE) molecule SCENARIOS=tailnet

test-floor: sshd
	scripts/test-engine.sh python=3.10 git=2.34 GitPython==3.1.24 $(NOT_ENGINE) $(TESTS)

test-newest: sshd
	scripts/test-engine.sh python git GitPython $(NOT_ENGINE) $(TESTS)

test-pi-oldest: PI = 0.87.0
test-pi-newest: PI = $(shell npm view @earendil-works/pi-coding-agent version)
test-pi-oldest test-pi-newest: export PI_PREFIX = .cache/$@
test-pi-oldest test-pi-newest: .venv/.tests
	scripts/test-pi.sh $(PI)
	pytest -n 2 --dist worksteal tests/pi $(TESTS)

test-ansible-range: .venv/.tests
	scripts/test-ansible-range.sh

# Its own mount namespace, for the disks that it fills.
soak: .venv/.tests
	unshare --map-root-user --mount python -m tests.soak.soak $(RUNS)

bench: .venv/.tests sshd
	python -m benchmarks.sync_speed
	python -m benchmarks.merge_cost
	python -m benchmarks.clash_speed
	python -m benchmarks.recall_speed
	python -m benchmarks.forget_speed
	pip install --quiet -r benchmarks/requirements.txt && python -m benchmarks.masking
	@$(call with,test-pi); python -m benchmarks.pi_start && python -m benchmarks.handoff_speed && python -m benchmarks.prompt_cache && python -m benchmarks.carry_speed \
		&& python -m benchmarks.message_cost && python -m benchmarks.long_transcript
	@$(call with,test-hosts); python -m benchmarks.site_speed

.venv/.ansible: requirements.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet -r requirements.txt
	touch $@

.venv/.tests: .venv/.ansible requirements-test.txt pyproject.toml
	.venv/bin/pip install --quiet -r requirements-test.txt -e .
	touch $@
