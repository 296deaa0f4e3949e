"""Files as people save them give the same result, or a message with the line and the fix."""

import gzip
import re
import time
from itertools import islice

import pytest

from splunk_agents.user.file_bot.source import read_source
from splunk_env import InputError, Rules, read_records, write_records
from splunk_experiments.tournaments.settings import Settings as Tournament
from splunk_experiments.training.ppo.settings import PpoSettings as Training
from support import GOLDEN

RECORDS = list(islice(read_records(GOLDEN), 3))
LINES = "".join(record.to_json() + "\n" for record in RECORDS)
BOT = 'view = "Recall"\n\ndef place(view):\n    return "é"\n\ncall = place\n'

SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \t\n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}
each_saving = pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)


@pytest.fixture
def saved(tmp_path):
    def write(content, name="Zoë's file"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@each_saving
def test_settings_in_any_letter_case(saved, save):
    rules = saved(save('Bases = "DOWN"\nDECK = "aa22tk"\n'), "règles maison.toml")
    expected = Rules(bases="down", deck="AA22TK")
    assert Rules.from_toml(rules) == expected
    shared = 'Rules = "règles maison.toml"\nView = "Recall"\nSEED = 3\n'
    for kind in (Training, Tournament):
        found = kind().changed_by_file(saved(save(shared)))
        assert found == kind(rules=expected, view="recall", seed=3)
        assert kind().changed_by_file(saved(save("[Rules]\nLimit = 9\n"))).rules.limit == 9


@each_saving
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_records_in_any_letter_case(saved, save, pack):
    kept = r'"players":.*?\]|\b(true|false|null)\b'
    swapped = re.sub(f"({kept})|.", lambda found: found[1] or found[0].swapcase(), LINES)
    assert list(read_records(saved(pack(save(swapped))))) == RECORDS


def answer_of(source):
    exec(source.text, defined := {})
    return defined["place"](None)


@each_saving
def test_bot_files(saved, save):
    source = read_source(saved(save(BOT)))
    assert (source.view, answer_of(source)) == ("recall", "é")


def test_text_in_an_old_encoding_is_never_misread(saved):
    assert Rules.from_toml(saved("limit = 9  # règle".encode("cp1252"))).limit == 9
    assert answer_of(read_source(saved(f"# coding: cp1252\n{BOT}".encode("cp1252")))) == "é"
    named = LINES + RECORDS[0].to_json().replace('"players":["', '"players":["é')
    for read, text in [
        (read_source, BOT),
        (Tournament().changed_by_file, '\n\n\nbots = ["é.py"]'),
        (lambda path: list(read_records(path)), named),
    ]:
        with pytest.raises(InputError, match="line 4: .*save the file as UTF-8"):
            read(saved(text.encode("cp1252")))


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("gmes = 10", 6, 'did you mean "games"'),
        ("games = 7", 6, "even"),
        ("format = 2\nnovelty = 1", 6, "upgrade"),
        ("Seed = 2", 6, '"seed" is given twice'),
        ("seed = 2", 6, "each key once"),
        ("[rules]\nlimit = 9\n\nstacks = 3\njokers = true", 9, "stacks must be"),
        ("gauntlet = [\n'a',\n'',\n]", 6, "empty"),
        ('anchor = "C:\\Users\\me.py"', 6, "single quotes"),
        ('anchor = "bots\\new.py"', 6, "single quotes"),
        ("anchor = \u201chonest\u201d", 6, "straight quotes"),
        ("jokers = True", 6, "lower case"),
        ("games = " + "9" * 5000, 6, "not valid TOML"),
        ("games = 0x" + "f" * 5000, 6, "too large"),
        ("games = " + "[" * 100_000, 6, "nested over 16"),
        ("a." * 100_000 + "a = 1", 6, "nested over 16"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_in_settings_is_named_by_its_line(saved, text, line, message):
    file = saved(f'seed = 1  # [not a table\nbots = [\n  "a]#.py",\n]\n\n{text}\n\n# end\n')
    with pytest.raises(InputError, match=f"file, line {line}: .*{message}"):
        Tournament().changed_by_file(file)


def test_a_fault_in_training_settings_is_named_by_its_line(saved):
    with pytest.raises(InputError, match="file, line 3: gamma must be"):
        Training().changed_by_file(saved("steps = 64\n\ngamma = 2\nseed = 1\n"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_cut_off_anywhere_gives_its_whole_games(saved, encoding):
    start = len(LINES.partition("\n")[0].encode(encoding)) + 4
    whole = "\n".join(LINES.splitlines()[:2]).encode(encoding)
    for end in range(start, len(whole), 7):
        with pytest.warns(UserWarning, match="line 2: cut off"):
            assert list(read_records(saved(whole[:end]))) == RECORDS[:1]
    with pytest.warns(UserWarning, match="line 4: cut off"):
        assert list(read_records(saved(LINES.encode(encoding) + bytes(64)))) == RECORDS


def test_gzipped_records_are_written_and_survive_a_crash(saved, splunk, tmp_path):
    write_records(tmp_path / "games.jsonl.gz", RECORDS)
    packed = (tmp_path / "games.jsonl.gz").read_bytes()
    assert gzip.decompress(packed).decode() == LINES
    ran = splunk("replay", saved(packed[:-20]), "--json")
    assert len(ran.json["results"]) == 2
    assert "line 3: cut off" in ran.err
    assert "damaged" in splunk("replay", saved(packed[:-8] + bytes(8))).error
    assert "line 1: cut off" in splunk("replay", saved(LINES[:50])).error


def test_records_are_read_as_a_stream_and_files_may_be_joined(saved):
    records = read_records(saved(gzip.compress(LINES.encode("utf-8-sig") * 2 + b'{"a":1,"A":2}')))
    assert list(islice(records, 6)) == RECORDS * 2
    with pytest.raises(InputError, match='line 7: "a" is given twice'):
        next(records)


@pytest.mark.parametrize(("filler", "message"), [(b"x", "over 10 MB"), (b"\n", "blank lines")])
def test_a_huge_file_is_refused_without_being_read(saved, filler, message):
    huge = saved(gzip.compress(filler * 10**7) * 1000)
    start = time.process_time()
    with pytest.raises(InputError, match=message):
        next(read_records(huge))
    with pytest.raises(InputError, match="over 1 MB"):
        Rules.from_toml(huge)
    assert time.process_time() - start < 2
