from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
SAVED = ROOT / "tests" / "io" / "saved"
