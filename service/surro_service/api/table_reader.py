"""The child process that reads an uploaded table, so that its memory, time and crashes are not the API's.

It is given a folder that holds `UPLOAD` and `OPTIONS`. It prints a target or a preview and ends with 0, having put a
target's values in `VALUES`, or prints a refusal and ends with that refusal's status in `REFUSALS`. Given a `MODEL`
to validate, it prints how that does on the table.
"""

import json
import os
import sys
import threading
from pathlib import Path

from surro.errors import InvalidInput, TooLarge
from surro.targets import tables

UPLOAD, OPTIONS, VALUES, MODEL = "upload", "options.json", "values", "model"
REFUSALS = {3: TooLarge, 4: InvalidInput}


def main(task: str, folder: Path) -> int:
    os.nice(5)  # predictions come first
    threading.Thread(target=_end_with_parent, daemon=True).start()
    options = json.loads((folder / OPTIONS).read_bytes())
    try:
        if task == "preview":
            answer = tables.preview_table(folder / UPLOAD, **options).model_dump_json()
        elif task == "validate":
            from surro.model.file import load

            answer = load(folder / MODEL).validate(folder / UPLOAD, reading=options).model_dump_json()
        else:
            table = tables.read_table(folder / UPLOAD, **options)
            (folder / UPLOAD).unlink()
            (folder / VALUES).write_bytes(tables.save_table(table))
            answer = table.target.model_dump_json()
    except InvalidInput as error:
        print(json.dumps({"message": str(error), **error.facts}))
        return next(status for status, kind in REFUSALS.items() if isinstance(error, kind))
    except OSError as error:
        print(error, file=sys.stderr)
        return os.EX_IOERR
    sys.stdout.buffer.write(answer.encode())
    return 0


def _end_with_parent() -> None:
    """The parent never writes to standard input, and its end of that pipe closes when it dies."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
