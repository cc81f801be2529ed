"""Write rows of numbers and texts as the workbooks that XlsxWriter cannot write."""

import struct
import zipfile

import xlwt


def write_xls(path, rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell)
    book.save(path)


def write_ods(path, rows):
    def cell(value):
        if isinstance(value, str):
            kind, content = 'office:value-type="string"', f"<text:p>{value}</text:p>"
        else:
            kind, content = f'office:value-type="float" office:value="{value}"', ""
        return f"<table:table-cell {kind}>{content}</table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def write_xlsb(path, rows):
    """The few records that a sheet needs, by their numbers in [MS-XLSB]."""

    def record(kind, content=b""):
        number = bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])
        return number + bytes([len(content)]) + content

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    span = struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)
    sheet = record(129) + record(148, span) + record(145)
    for number, row in enumerate(rows):
        sheet += record(0, struct.pack("<I13x", number))
        for column, cell in enumerate(row):
            kind, value = (6, text(cell)) if isinstance(cell, str) else (5, struct.pack("<d", cell))
            sheet += record(kind, struct.pack("<I4x", column) + value)
    listed = record(156, struct.pack("<II", 0, 1) + text("rId1") + text("S"))
    links = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("[Content_Types].xml", "<Types/>")
        book.writestr("_rels/.rels", links.format(f"{kinds}/officeDocument", "xl/workbook.bin"))
        book.writestr(
            "xl/_rels/workbook.bin.rels", links.format(f"{kinds}/worksheet", "worksheets/s.bin")
        )
        book.writestr(
            "xl/workbook.bin",
            record(131) + record(143) + listed + record(144) + record(157) + record(132),
        )
        book.writestr("xl/worksheets/s.bin", sheet + record(146) + record(130))
