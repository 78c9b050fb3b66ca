import bz2
import gzip
import lzma
import os
import unicodedata

import pytest

from asrcore import files
from asrcore.errors import UserError
from asrcore.files import atomic_path, read_lines, read_table, read_text, write_text

LATIN = "u1 un café très chaud\nu2 it’s déjà vu\n"
CHINESE = "u1 北京 大学 图书馆\nu2 上海 火车站\n"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    ("text", "data"),
    [
        *[(text, text.encode(encoding)) for text in (LATIN, CHINESE) for encoding in ("utf-8-sig", "utf-16", "utf-32")],
        *[(LATIN, packer.compress(LATIN.encode(), **more)) for packer, more in ((gzip, {}), (bz2, {}), (lzma, {}))],
        *[(LATIN, LATIN.replace("\n", end).encode()) for end in ("\r\n", "\r")],
        (LATIN, bz2.compress(LATIN.encode(), 1)),
        (LATIN, LATIN.encode("cp1252")),
        (LATIN, unicodedata.normalize("NFD", LATIN).encode()),
        (CHINESE, CHINESE.encode("gbk")),
        ("", b""),
    ],
    ids=lambda _: "",
)
def test_text_is_the_same_however_it_was_saved(saved, text, data):
    assert read_text(saved(data)) == text


@pytest.mark.parametrize("text", ["ma m a˥˩\nma m a˥˩\n", "a ɑː\n", "ü\nü\n", "u4 déjà vu à côté\nété E T E\n"])
def test_utf8_that_is_also_valid_gbk_stays_utf8(saved, text):
    assert read_text(saved(text)) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *[(text, "cp1252") for text in ("Août", "u1 déc\nu2 Tamoul", "Tänään T AE N", "ação", "Müller\nKöln\nStraße")],
        *[(text, "gbk") for text in ("五\n六", "u1 请安装", "u1 時間", "好 h ao")],
    ],
)
def test_a_few_words_that_fit_two_encodings_are_read_right_or_refused(saved, text, encoding):
    try:
        outcome = read_text(saved(text.encode(encoding)))
    except UserError as error:
        outcome = error.cause
    assert outcome in (text, "this is not text, or its encoding cannot be told for sure")


def test_lines_keep_their_numbers(saved):
    assert list(read_lines(saved("\n a b\u3000\n\xa0\nc"))) == [(2, "a b"), (4, "c")]


@pytest.mark.parametrize("data", [b"PK\3\4\0\0\0\x08", gzip.compress(b"text" * 99)[:-9]], ids=["binary", "cut"])
def test_what_is_not_text_is_refused_by_name(saved, data):
    with pytest.raises(UserError, match="file: "):
        read_text(saved(data))


def test_limits_hold_for_unpacked_size_and_for_a_line(saved, monkeypatch):
    with pytest.raises(UserError, match="file:2: the line has more"):
        list(read_lines(saved("a\n" + "b" * (files.MAX_LINE_CHARACTERS + 1))))
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(UserError, match="more than 1,000 bytes"):
        read_text(saved(gzip.compress(b"a" * 5000)))


@pytest.mark.parametrize(
    "table",
    [
        'id,text\n000123,"yes, please"\n19-198,\n',
        "My labels;\n;\nID;Text\n000123;yes, please\n;\n19-198\n",
        "sep=;\nid;text;;\n000123;yes, please;;\nid;text;;\n19-198;;;\n",
        '"text"\t"id"\n"yes, please"\t"000123"\n""\t"19-198"',
        'id , Sentence\n 000123 , "yes, please"\n19-198 ,  \n',
    ],
)
def test_tables_from_spreadsheets_give_the_same_rows(saved, table):
    rows = [row for _, row in read_table(saved(table), ["id", "text"], {"sentence": "text"})]
    assert rows == [{"id": "000123", "text": "yes, please"}, {"id": "19-198", "text": ""}]


def test_a_stray_quotation_mark_in_tsv_swallows_no_rows(saved):
    rows = read_table(saved('id\ttext\na\t"Stop\nb\tnow"\nc\tgo\n'), ["id"])
    assert [(number, row["text"]) for number, row in rows] == [(2, '"Stop'), (3, 'now"'), (4, "go")]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('id,text\na,"two\nlines"\nb,yes, please\n', "file:4: the row has 3 cells"),
        ('id,text\na,"open\nb,no\n', "file:2: the row cannot be read"),
        ("id,text,Text\n", "file:1: two columns"),
        ("a,yes\n", "no row names the columns id, text"),
    ],
)
def test_ambiguous_tables_are_refused_with_their_line(saved, table, message):
    with pytest.raises(UserError, match=message):
        read_table(saved(table), ["id", "text"])


@pytest.mark.parametrize(
    ("failure", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "full"), UserError)]
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(saved, failure, seen):
    path = saved("old")
    with pytest.raises(seen), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise failure
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_writing_makes_folders_but_never_replaces_one(tmp_path):
    write_text(tmp_path / "new" / "file", "北京\n")
    with pytest.raises(UserError, match="is a folder"):
        write_text(tmp_path / "new", "")
    assert (tmp_path / "new" / "file").read_bytes() == "北京\n".encode()


def test_a_private_file_stays_private_when_it_is_replaced(saved):
    path = saved("old")
    path.chmod(0o600)
    write_text(path, "new")
    assert path.stat().st_mode & 0o777 == 0o600


def test_staged_files_are_whole_when_they_are_flushed(tmp_path, monkeypatch):
    flushed = []
    monkeypatch.setattr("os.fsync", lambda file: flushed.append(os.read(file, 99).decode()))
    files.stage_texts(tmp_path / "new", [("a", "北京\n"), ("b", "two\n")])
    assert sorted(flushed) == ["two\n", "北京\n"]
    with pytest.raises(UserError, match="cannot be written"):
        files.stage_texts(tmp_path / "new", [("a", "other")])
