"""A real WordPress on loopback: a copy of Debian's, under `php -S`, on a MariaDB of its own."""

import getpass
import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.harness.api import eventually
from tests.harness.server import free_port
from tests.harness.services import Missing, Service, program

SOURCE = Path(os.environ.get("WORDPRESS_SOURCE", "/usr/share/wordpress"))
CONFIG = """<?php
define('DB_NAME', 'wordpress');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', '127.0.0.1:%(database_port)d');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', '%(url)s');
define('WP_SITEURL', '%(url)s');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('WP_ACCESSIBLE_HOSTS', '127.0.0.1');
define('DISABLE_WP_CRON', true);
define('FS_METHOD', 'direct');
define('WP_DEBUG', true);
define('WP_DEBUG_DISPLAY', false);
define('WP_DEBUG_LOG', __DIR__ . '/../php.log');
$table_prefix = 'wp_';
defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require ABSPATH . 'wp-settings.php';
"""
# No mail, and no avatars or update checks that name other hosts.
QUIET = """<?php
add_filter('pre_wp_mail', '__return_true');
add_filter('pre_option_show_avatars', '__return_zero');
foreach (['core', 'plugins', 'themes'] as $kind) {
    remove_action('admin_init', "_maybe_update_$kind");
}
remove_action('init', 'wp_schedule_update_checks');
"""
PICTURE = """
require_once ABSPATH . 'wp-admin/includes/image.php';
$file = wp_upload_dir()['path'] . '/' . uniqid() . '.jpg';
$canvas = imagecreatetruecolor(1200, 800);
imagefill($canvas, 0, 0, crc32($file) & 0xffffff);
imagejpeg($canvas, $file);
$id = wp_insert_attachment(['post_mime_type' => 'image/jpeg', 'post_title' => 'Photo'], $file);
wp_update_attachment_metadata($id, wp_generate_attachment_metadata($id, $file));
return $id;
"""


class WordPress:
    """A context manager. It starts without posts, with pretty permalinks and without WP-Cron.

    Raises `Missing` where a program is not installed. The port is known before it starts.
    """

    user, password = "chief", "a long test password"

    def __init__(self, directory):
        if not (SOURCE / "wp-load.php").exists():
            raise Missing("wordpress is not installed")
        self.directory = Path(directory)
        self.root = self.directory / "wordpress"
        self.url = f"http://127.0.0.1:{free_port()}"
        self.database_port = free_port()
        self.database_options = [
            "--no-defaults",
            f"--user={getpass.getuser()}",
            f"--datadir={self.directory}/mariadb",
            "--innodb-log-file-size=8M",
            "--innodb-flush-log-at-trx-commit=0",
        ]
        self.database = Service(
            self.directory / "mariadb.log",
            [
                program("mariadbd"),
                *self.database_options,
                f"--port={self.database_port}",
                f"--socket={self.directory}/socket",
                "--bind-address=127.0.0.1",
                "--skip-grant-tables",
            ],
        )
        cache = self.directory / "opcache"
        cache.mkdir(parents=True)
        self.command = [program("php"), "-dopcache.enable_cli=1", f"-dopcache.file_cache={cache}"]
        self.web = Service(
            self.directory / "web.log",
            [*self.command, "-S", self.url.removeprefix("http://"), "-t", self.root],
            env={**os.environ, "PHP_CLI_SERVER_WORKERS": "6"},
        )

    def __enter__(self):
        try:
            self._install()
        except BaseException:
            self.close()
            raise
        return self

    def _install(self):
        (self.directory / "mariadb" / "wordpress").mkdir(parents=True)
        self.database.start()
        # Debian links to its libraries, and the links are relative.
        subprocess.run(["cp", "-RL", SOURCE, self.root], check=True)
        shutil.rmtree(self.root / "wp-content/plugins/akismet", ignore_errors=True)
        (self.root / "wp-config.php").write_text(CONFIG % vars(self))
        self.must_use("quiet", QUIET)
        eventually(lambda: "ready for connections" in self.database.log.read_text(), 60)
        self.php(
            """require ABSPATH . 'wp-admin/includes/upgrade.php';
            wp_install('The Example', $in['user'], 'chief@news.example', true, '', $in['password']);
            """,
            before="define('WP_INSTALLING', true); function wp_install_defaults($user) {}",
            user=self.user,
            password=self.password,
        )
        self.php("""
            update_option('default_category', wp_create_category('Uncategorized'));
            switch_theme('twentytwentythree');
            $GLOBALS['wp_rewrite']->set_permalink_structure('/%postname%/');
            delete_option('rewrite_rules');
        """)
        self.web.start()
        eventually(lambda: "started" in self.web.log.read_text())

    def must_use(self, name, code):
        """Add code to every request, as a site's own plug-in does. Returns its file."""
        folder = self.root / "wp-content/mu-plugins"
        folder.mkdir(exist_ok=True)
        (folder / f"{name}.php").write_text(code)
        return folder / f"{name}.php"

    def php(self, code, before="", **values):
        """Run code in WordPress, as WP-CLI does. It has the keywords as `$in`, and may return."""
        admin = "" if before else "require_once ABSPATH . 'wp-admin/includes/admin.php';"
        script = f"""
            $_SERVER['HTTP_HOST'] = '{self.url.removeprefix("http://")}';
            {before}
            require '{self.root}/wp-load.php';
            {admin}
            $in = json_decode(file_get_contents('php://stdin'), true);
            echo json_encode((function () use ($in) {{ {code} }})());
        """
        done = subprocess.run(
            [*self.command, "-r", script], input=json.dumps(values), capture_output=True, text=True
        )
        assert done.returncode == 0 and done.stdout, (done.stdout, done.stderr, self.faults())
        return json.loads(done.stdout)

    def post(self, title, categories=(), **fields):
        """Publish a post, and return its id. The keywords are those of `wp_insert_post`."""
        fields = {"post_title": title, "post_status": "publish", "post_author": 1, **fields}
        return self.php(
            """wp_set_current_user(1);
            $in['fields']['post_category'] = array_map('wp_create_category', $in['categories']);
            return wp_insert_post(wp_slash($in['fields']));""",
            fields=fields,
            categories=categories,
        )

    def edit(self, post, **fields):
        self.php("wp_set_current_user(1); wp_update_post(wp_slash($in));", ID=post, **fields)

    def picture(self):
        """Upload an image, and return its id: post("…", _thumbnail_id=picture())."""
        return self.php(PICTURE)

    def faults(self):
        """PHP's errors, warnings and notices so far."""
        log = self.directory / "php.log"
        return log.read_text().splitlines() if log.exists() else []

    def __exit__(self, *details):
        self.close()

    def close(self):
        self.web.kill()
        self.database.kill()
