import subprocess
import sys

SAY = """
import logging
from surro_service import logs, settings
logs.configure(settings.ServiceSettings(log_format="text", log_level="info"))
logs.job_id.set("7")
logging.getLogger("surro_service.test").debug("hidden")
logging.getLogger("surro_service.test").info("It began", extra={"target": "two\\nlines"})
"""


def test_text_logs_keep_each_event_on_one_line():
    [line] = subprocess.run([sys.executable, "-c", SAY], capture_output=True, text=True, check=True).stderr.splitlines()
    assert line.endswith('info    It began  job_id="7"  target="two\\nlines"')
