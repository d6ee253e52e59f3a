"""The catalogues against the source. Texts are found here without xgettext, so one that it overlooks fails too."""

import ast
import re
from pathlib import Path

import polib
import pytest
from django.utils.translation.template import templatize

ROOT = Path(__file__).parent.parent
SOURCES = {
    "django": ("apps/**/*.py", "ml/**/*.py", "tierce/**/*.py", "templates/**/*.*"),
    "djangojs": ("frontend/**/*.js",),
}
LITERAL = r"""(?:u?(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')\s*)+"""
CALL = re.compile(rf"(?<![\w.])(_|[np]?gettext(?:_lazy|_noop)?)\(\s*({LITERAL})?(?:,\s*({LITERAL}))?")
# What a translation must keep: places for values, and markup.
KEPT = re.compile(r"%\(\w+\)[.\d]*[sdf]|%%|\{\w+\}|</?\w+>")

each_catalogue = pytest.mark.parametrize(
    "path", sorted(ROOT.glob("locale/*/LC_MESSAGES/*.po")), ids=lambda path: f"{path.parts[-3]}-{path.stem}"
)


def marked(domain):
    """(context, text, plural) of each call."""
    for path in (path for pattern in SOURCES[domain] for path in ROOT.glob(pattern)):
        source = path.read_text(encoding="utf-8")
        for name, *literals in CALL.findall(source if path.suffix in (".py", ".js") else templatize(source)):
            first, second = (ast.literal_eval(f"({literal})") if literal else None for literal in literals)
            assert first or path.suffix == ".py", f"{path} translates something that is not a plain literal."
            if first:
                yield (first, second, None) if name.startswith("p") else (None, first, second)


def forms(entry):
    return [text for _, text in sorted(entry.msgstr_plural.items())] or [entry.msgstr]


def translations(entries):
    return {(entry.msgctxt, entry.msgid, entry.msgid_plural or None): forms(entry) for entry in entries}


@each_catalogue
def test_every_marked_text_is_translated(path):
    wanted, translated = set(marked(path.stem)), translations(polib.pofile(path).translated_entries())
    assert len(wanted) > 100
    assert wanted - set(translated) == set(), "Run `make messages`, translate these, and run it again."


@each_catalogue
def test_translations_keep_their_placeholders_and_markup(path):
    for (_, text, plural), translated in translations(polib.pofile(path).translated_entries()).items():
        for form in translated:
            assert sorted(KEPT.findall(form)) == sorted(KEPT.findall(plural or text)), form


@each_catalogue
def test_the_compiled_catalogue_is_up_to_date(path):
    compiled = polib.mofile(str(path.with_suffix(".mo")))
    assert translations(compiled) == translations(polib.pofile(path).translated_entries()), "Run `make messages`."
