"""Builders of data files, which read them back."""

import openpyxl
import pytest

from credibly.errors import DataError
from credibly.files import read_data


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_data(tmp_path / name, **options)

    return read


@pytest.fixture
def column(read):
    """The cells, separated by bars, as one column of a file."""

    def column(cells, sep=",", **options):
        rows = "".join(f'k{number}{sep}"{cell}"\n' for number, cell in enumerate(cells.split("|")))
        values = read(f"key{sep}x\n{rows}", **options)["x"]
        return values.astype(object).where(values.notna(), None).tolist()

    return column


@pytest.fixture
def workbook(tmp_path):
    def workbook(edit=None, name="data.xlsx", **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        if edit:
            edit(book)
        book.save(tmp_path / name)
        return tmp_path / name

    return workbook


@pytest.fixture
def refusal():
    def refusal(call, *arguments, **options):
        with pytest.raises(DataError) as raised:
            call(*arguments, **options)
        assert "\n" not in str(raised.value)
        return str(raised.value)

    return refusal
