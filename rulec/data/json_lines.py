"""JSON Lines: an object for each row."""

import re

import pyarrow as pa

from rulec.data.arrow import arrow_copy
from rulec.data.frames import Frame, split_table
from rulec.decoding import TextFile
from rulec.errors import RulecError, shortened

# An array of objects too, so that it is refused for what it is.
JSON_START = re.compile(rb'\s*(?:\[\s*)?\{\s*"(?:\\.|[^"\\])*"\s*:')
_BLOCK_BYTES = 2**24


def read_json_lines(text: TextFile, origin: str) -> Frame:
    import pyarrow.json

    content = arrow_copy(b"".join(text.blocks(_BLOCK_BYTES)))

    def read(schema: pa.Schema | None) -> pa.Table:
        # Threads could find the columns in another order.
        how = pyarrow.json.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES)
        return pyarrow.json.read_json(pa.BufferReader(content), how, pyarrow.json.ParseOptions(schema))

    try:
        table = read(None)
        # Arrow takes some texts for times, which would change how they are spelled, and their zone.
        if times := [(field.name, pa.string()) for field in table.schema if pa.types.is_timestamp(field.type)]:
            table = read(pa.schema(times)).select(table.column_names)
    except pa.ArrowException as error:
        raise RulecError(
            f"{origin} is not JSON Lines, with an object on each line and one type for each key: "
            f"{shortened(str(error), 200)}"
        ) from error
    return split_table(table)
