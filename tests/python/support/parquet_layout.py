"""Where things lie in a Parquet file, parsed with no help from Batten.

A Thrift struct becomes a dict from field ids, as parquet.thrift numbers them, to values.
"""

from dataclasses import dataclass


class Thrift:
    def __init__(self, data, at=0):
        self.data, self.at = data, at

    def take(self, count):
        self.at += count
        return bytes(self.data[self.at - count : self.at])

    def varint(self):
        value = shift = 0
        while (byte := self.take(1)[0]) & 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

    def zigzag(self):
        folded = self.varint()
        return folded >> 1 ^ -(folded & 1)

    def value(self, kind):
        match kind:
            case 1 | 2:
                return self.take(1) == b"\1"
            case 3 | 7:
                return self.take(1 if kind == 3 else 8)
            case 4 | 5 | 6:
                return self.zigzag()
            case 8:
                return self.take(self.varint())
            case 9:
                size, element = divmod(self.take(1)[0], 16)
                return [self.value(element) for _ in range(size if size < 15 else self.varint())]
        assert kind == 12
        return self.struct()

    def struct(self):
        fields, number = {}, 0
        while byte := self.take(1)[0]:
            step, kind = divmod(byte, 16)
            number = number + step if step else self.zigzag()
            fields[number] = kind == 1 if kind in (1, 2) else self.value(kind)
        return fields


def footer_start(data):
    return len(data) - 8 - int.from_bytes(data[-8:-4], "little")


def footer(data):
    return Thrift(data, footer_start(data)).struct()


@dataclass
class Page:
    offset: int
    header: dict
    body_offset: int
    end: int


@dataclass
class Chunk:
    """A ColumnChunk, with its pages and indexes."""

    entry: dict
    pages: list
    offset_index: dict | None
    column_index: dict | None

    @property
    def data_pages(self):
        return [page for page in self.pages if 7 not in page.header]


def _chunk(data, entry):
    metadata, pages = entry[3], []
    at = metadata.get(11, metadata[9])
    end = at + metadata[7]
    while at < end:
        parser = Thrift(data, at)
        header = parser.struct()
        pages.append(Page(at, header, parser.at, parser.at + header[3]))
        at = pages[-1].end
    assert at == end
    indexes = [Thrift(data, entry[field]).struct() if field in entry else None for field in (4, 6)]
    return Chunk(entry, pages, *indexes)


def row_groups(data):
    """A list of chunks for each row group."""
    return [[_chunk(data, entry) for entry in group[1]] for group in footer(data)[4]]
