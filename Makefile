PYTHON ?= python3
BIN = .venv/bin

.PHONY: run test setup browser lint messages

run: .venv/installed
	@exec $(BIN)/tierce up --demo $(ARGS)

test: setup browser
	$(BIN)/pytest $(ARGS)

setup: .venv/installed-for-tests

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	TIERCE_SECRET_KEY=unused $(BIN)/mypy
	$(BIN)/lint-imports

# Adds newly marked texts to the catalogues, and compiles them. Needs GNU gettext.
messages: .venv/installed
	for domain in django djangojs; do \
		$(BIN)/django-admin makemessages --all --domain $$domain --no-location --no-obsolete --no-wrap \
			--ignore .venv --ignore build --ignore static/vendor --ignore tests || exit; \
	done
	perl -ni -e 'print unless /^"POT-Creation-Date/' locale/*/LC_MESSAGES/*.po
	for po in locale/*/LC_MESSAGES/*.po; do msgfmt --check-format -o $${po%.po}.mo $$po || exit; done

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Tierce needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --editable .
	@touch $@

.venv/installed-for-tests: pyproject.toml $(wildcard requirements*.txt) | $(BIN)/pip
	$(BIN)/pip install --editable '.[test]'
	@touch $@ .venv/installed

# Chromium on PATH, else Debian's package, else Playwright's download.
browser: setup
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium; } \
		|| $(BIN)/playwright install chromium
