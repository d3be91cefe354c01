import numpy as np
import pytest

import embaudit


def test_a_damaged_audit_is_refused(tmp_path):
    out = tmp_path / "out"
    result = embaudit.audit(np.random.default_rng(0).normal(size=(200, 4)), out=out).result
    part = next((out / result["findings"]["table"]).iterdir())
    for file in part, out / "result.json", out / "run.json":
        whole = file.read_bytes()
        at = whole.rindex(b"2", 0, len(whole) // 2)
        file.write_bytes(whole[:at] + b"3" + whole[at + 1 :])
        with pytest.raises(embaudit.UnreadableError) as raised:
            embaudit.load(out)
        assert raised.value.file == str(file.relative_to(out))
        file.write_bytes(whole)

    part.unlink()  # as in a copy without the table
    audit = embaudit.load(out)
    assert audit.result == result
    for use in (lambda: audit.rows), (lambda: audit.save(tmp_path / "copy")):
        with pytest.raises(embaudit.UnreadableError):
            use()
