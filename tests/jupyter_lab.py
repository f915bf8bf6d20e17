"""A real JupyterLab on the loopback address, in headless Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from ast import literal_eval
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect, sync_playwright

PATIENCE = 300  # seconds: a first question may have to compile kernels, on a busy machine
BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
BROWSERS += [f"/Applications/{n}.app/Contents/MacOS/{n}" for n in ("Chromium", "Google Chrome")]
CHROMIUM = os.environ.get("ALCORE_CHROMIUM") or next(
    filter(None, map(shutil.which, BROWSERS)), None
)
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
QUIET += ["--disable-background-networking", "--disable-component-update"]

LOOK = """root => {
  const all = (selector) => [...root.querySelectorAll(selector)];
  const text = (name) => root.querySelector(`.alcore-${name}`).textContent;
  const words = all(".alcore-passage .alcore-word");
  const where = (name) => words.flatMap((word, p) => (word.classList.contains(name) ? [p] : []));
  const tag = (mark) => mark.querySelector(":scope > .alcore-tag").textContent;
  return {
    ...Object.fromEntries(["place", "prompt", "verdict", "error", "note", "spans"].map(
      (name) => [name, root.querySelector(`.alcore-${name}`) ? text(name) : ""])),
    serial: Number(root.dataset.serial),
    words: words.map((word) => word.textContent),
    wordKeys: words.map((word) => word.dataset.key),
    selected: where("selected"),
    asked: where("asked"),
    given: where("given").map((p) => [p, words[p].ariaLabel.match(/: ([^:]*), given$/)[1]]),
    marks: all(".alcore-passage .alcore-mark").map(
      (mark) => [Number(mark.dataset.start), Number(mark.dataset.end), tag(mark)]),
    keys: Object.fromEntries(all("[data-choice]").map(
      (node) => [node.lastChild.textContent, node.querySelector("kbd")?.textContent])),
  };
}"""


class Lab:
    """The notebook work.ipynb, open in a page."""

    def __init__(self, page):
        self.page = page
        self.widget = page.locator(".alcore")

    def notebook(self, script):
        """Run JavaScript in which `panel` is the notebook."""
        code = f"async () => {{ const panel = jupyterapp.shell.currentWidget; {script} }}"
        return self.page.evaluate(code)

    def command(self, name, **arguments):
        self.notebook(f"await jupyterapp.commands.execute({name!r}, {json.dumps(arguments)})")

    def run(self, cell, source=None):
        """Run one cell, perhaps with a new source, wait for it, and return its text output."""
        if source is not None:
            self.notebook(
                f"panel.model.cells.get({cell}).sharedModel.source = {json.dumps(source)}"
            )
        self.notebook(f"panel.content.activeCellIndex = {cell}")
        self.command("notebook:run-cell")
        outputs = self.notebook(f"return panel.model.cells.get({cell}).outputs.toJSON()")
        assert not [o for o in outputs if o["output_type"] == "error"], outputs
        return "".join("".join(o.get("text", "")) for o in outputs)

    def value(self, expression):
        """A literal from the kernel. No cell runs, so the widget keeps the focus."""
        request = {"code": "", "silent": True, "user_expressions": {"x": f"repr({expression})"}}
        kernel = "panel.sessionContext.session.kernel"
        reply = self.notebook(f"return await {kernel}.requestExecute({json.dumps(request)}).done")
        found = reply["content"]["user_expressions"]["x"]
        assert found["status"] == "ok", found
        return literal_eval(literal_eval(found["data"]["text/plain"]))

    def restart(self):
        self.notebook("await panel.sessionContext.restartKernel()")
        self.wait_for_kernel()

    def wait_for_kernel(self):
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"{kernel}?.connectionStatus === 'connected'")
        self.notebook("await panel.revealed; await panel.sessionContext.session.kernel.info")

    def focus(self):
        self.part("status").click()

    def part(self, name):
        return self.widget.locator(f".alcore-{name}")

    def word(self, text):
        return self.part("passage").get_by_role("option").filter(has_text=text).first

    def look(self):
        """What a person sees of the question."""
        return self.widget.evaluate(LOOK)

    def type(self, *keys):
        """Press keys, without waiting for the kernel."""
        for key in keys:
            self.page.keyboard.press(f"Shift+{key}" if len(key) == 1 and key.isupper() else key)

    def press(self, *keys):
        for key in keys:
            self.type(key)
            self.settle()

    def click(self, name):
        self.widget.get_by_role("button", name=name, exact=True).click()
        self.settle()

    def drag(self, first, last):
        self.word(first).hover()
        self.page.mouse.down()
        self.word(last).hover()
        self.page.mouse.up()

    def settle(self):
        """Wait until no input waits for the kernel."""
        self.page.wait_for_function("!document.querySelector('.alcore[aria-busy=true]')")


@contextmanager
def jupyter_lab(folder, cells, *, width=1150, height=1000):
    """Open a notebook of these cells, with settings and a token of its own."""
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.v4.new_notebook(
        cells=list(map(nbformat.v4.new_code_cell, cells)), metadata={"kernelspec": kernel}
    )
    nbformat.write(notebook, folder / "work.ipynb")
    with _server(folder) as (url, token), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(PATIENCE * 1000)
        expect.set_options(timeout=PATIENCE * 1000)
        lab = Lab(page)
        page.goto(f"{url}doc/tree/work.ipynb?token={token}")
        lab.wait_for_kernel()
        yield lab
        browser.close()


@contextmanager
def _server(folder):
    home, token = folder / ".jupyter", secrets.token_hex(16)
    settings = home / "settings" / "@jupyterlab" / "apputils-extension"
    settings.mkdir(parents=True)
    quiet = {"fetchNews": "false", "checkForUpdates": False}
    (settings / "notification.jupyterlab-settings").write_text(json.dumps(quiet))
    places = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    environment = os.environ | {name: str(home / place) for name, place in places.items()}
    environment |= {"JUPYTER_PREFER_ENV_PATH": "1", "JUPYTER_TOKEN": token}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    ]
    with (home / "server.log").open("w") as log:
        command = [sys.executable, "-m", "jupyterlab", *options]
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        deadline, card = (
            time.monotonic() + PATIENCE,
            home / "runtime" / f"jpserver-{server.pid}.json",
        )
        while not (card.exists() and card.read_text().endswith("}")):
            alive = server.poll() is None and time.monotonic() < deadline
            assert alive, (home / "server.log").read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{json.loads(card.read_text())['port']}/", token
    finally:
        server.terminate()
        try:
            server.wait(60)
        except subprocess.TimeoutExpired:
            server.kill()
