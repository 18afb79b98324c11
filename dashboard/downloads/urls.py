import io
import zipfile
from pathlib import Path

from django.http import HttpResponse
from django.urls import path

from dashboard.shell.pages import Request, page

_here = Path(__file__).parent
_packaged = _here / "wordpress"  # where the wheel puts it
PLUGIN = _packaged if _packaged.is_dir() else _here.parents[1] / "integrations" / "wordpress"


def plugin_zip() -> bytes:
    """The same for every site: it holds no address or key."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in sorted(PLUGIN.rglob("*")):
            if file.suffix in (".php", ".js"):
                archive.write(file, Path("abovefold") / file.relative_to(PLUGIN))
    return buffer.getvalue()


@page("installation")
def wordpress_plugin(request: Request) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="abovefold.zip"'}
    return HttpResponse(plugin_zip(), content_type="application/zip", headers=headers)


urlpatterns = [path("installation/abovefold.zip", wordpress_plugin, name="wordpress_plugin")]
