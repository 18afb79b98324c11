<?php

namespace Abovefold;

defined('ABSPATH') || exit;

/** Settings → Abovefold, and the panel in the block editor. */
final class Admin
{
    const PAGE = 'options-general.php?page=abovefold';
    const ROLE = 'manage_options';

    public static function hook(): void
    {
        add_action('admin_init', function () {
            register_setting('abovefold', Settings::OPTION, ['sanitize_callback' => [Settings::class, 'clean']]);
        });
        add_action('admin_menu', function () {
            add_options_page('Abovefold', 'Abovefold', self::ROLE, 'abovefold', [self::class, 'page']);
        });
        add_filter('plugin_action_links_' . plugin_basename(FILE), fn($links) => [self::link(), ...array_values($links)]);
        add_action('admin_notices', [self::class, 'notice']);
        add_action('admin_post_abovefold_resend', [self::class, 'resend']);
        add_action('wp_ajax_abovefold_status', function () {
            current_user_can(self::ROLE) && Settings::complete() || wp_die('', '', 403);
            self::status();
            wp_die();
        });
        add_action('enqueue_block_editor_assets', function () {
            $needs = ['wp-block-editor', 'wp-components', 'wp-element', 'wp-hooks', 'wp-i18n'];
            wp_enqueue_script('abovefold-editor', plugins_url('editor.js', FILE), $needs, VERSION);
        });
    }

    private static function link(): string
    {
        return sprintf('<a href="%s">%s</a>', esc_url(admin_url(self::PAGE)), esc_html__('Settings', 'abovefold'));
    }

    /** An unpublished post that is still being offered must not go unnoticed. */
    public static function notice(): void
    {
        if (current_user_can(self::ROLE) && Delivery::status()['failures'] >= 3) {
            $text = esc_html__('Changes to posts are not reaching Abovefold. They are kept and tried again.', 'abovefold');
            printf('<div class="notice notice-warning"><p>%s %s</p></div>', $text, self::link());
        }
    }

    public static function resend(): void
    {
        current_user_can(self::ROLE) || wp_die('', '', 403);
        check_admin_referer('abovefold_resend');
        Changes::settings([], []);
        wp_safe_redirect(admin_url(self::PAGE));
        exit;
    }

    private static function row(string $label, string $html, string $field = ''): void
    {
        $label = $field ? sprintf('<label for="%s">%s</label>', $field, esc_html($label)) : esc_html($label);
        echo "<tr><th scope=\"row\">$label</th><td>$html</td></tr>";
    }

    private static function input(string $name, string $label, string $type, string $value, string $help): void
    {
        $html = '<input class="regular-text" id="%1$s" name="abovefold[%1$s]" type="%2$s" value="%3$s" autocomplete="%4$s">'
            . '<p class="description">%5$s</p>';
        $autocomplete = $type === 'password' ? 'new-password' : 'off';
        self::row($label, sprintf($html, $name, $type, esc_attr($value), $autocomplete, esc_html($help)), $name);
    }

    private static function choices(string $name, string $label, array $choices, string $help): void
    {
        $html = sprintf('<fieldset><legend class="screen-reader-text">%s</legend>', esc_html($label));
        foreach ($choices as $value => $text) {
            $checked = checked(in_array($value, Settings::get($name), true), true, false);
            $box = '<label><input type="checkbox" name="abovefold[%s][]" value="%s"%s> %s</label><br>';
            $html .= sprintf($box, $name, esc_attr($value), $checked, esc_html($text));
        }
        self::row($label, $html . '<p class="description">' . esc_html($help) . '</p></fieldset>');
    }

    public static function page(): void
    {
        echo '<div class="wrap"><h1>Abovefold</h1>';
        if (Settings::complete()) {
            self::connection();
            echo '<div id="abovefold-status">';
            self::status();
            printf(
                '</div><p><a class="button" href="%s">%s</a> <a class="button" href="%s">%s</a></p><h2>%s</h2>',
                esc_url(admin_url(self::PAGE)),
                esc_html__('Check the connection', 'abovefold'),
                esc_url(wp_nonce_url(admin_url('admin-post.php?action=abovefold_resend'), 'abovefold_resend')),
                esc_html__('Send all posts again', 'abovefold'),
                esc_html__('Settings', 'abovefold')
            );
            wp_enqueue_script('abovefold-settings', plugins_url('settings.js', FILE), [], VERSION);
        }
        echo '<form method="post" action="options.php">';
        settings_fields('abovefold');
        echo '<table class="form-table" role="presentation">';
        $help = __('Where you open Abovefold’s dashboard, such as https://abovefold.example.com.', 'abovefold');
        self::input('address', __('Address', 'abovefold'), 'url', Settings::get('address'), $help);
        $help = __('Starts with pk_. It is on Abovefold’s Installation page.', 'abovefold');
        self::input('public_key', __('Public key', 'abovefold'), 'text', Settings::get('public_key'), $help);
        $help = Settings::get('secret_key')
            ? __('A key is saved. Leave this empty to keep it.', 'abovefold')
            : __('Starts with sk_. Abovefold showed it when the site was set up.', 'abovefold');
        self::input('secret_key', __('Secret key', 'abovefold'), 'password', '', $help);
        $places = [
            'front' => __('The front page and the posts page', 'abovefold'),
            'pages' => __('Other pages, where their content has a list of posts', 'abovefold'),
            'categories' => __('Category pages', 'abovefold'),
        ];
        $help = __('To name one list or leave it alone, select its block in the editor and open the Abovefold panel.', 'abovefold');
        self::choices('places', __('Arrange the lists on', 'abovefold'), $places, $help);
        $types = array_diff_key(get_post_types(['public' => true], 'objects'), ['attachment' => 0]);
        $help = __('Only these are sent to Abovefold, and only these move in a list.', 'abovefold');
        self::choices('post_types', __('Articles are', 'abovefold'), wp_list_pluck($types, 'label'), $help);
        echo '</table>';
        submit_button();
        echo '</form></div>';
    }

    private static function connection(): void
    {
        try {
            (new Api(3))->check();
            [$kind, $text] = ['success', __('Connected. Abovefold accepts both keys and this site’s address.', 'abovefold')];
            Delivery::status()['failures'] && Background::wake();
        } catch (\RuntimeException $error) {
            [$kind, $text] = ['error', $error->getMessage()];
        }
        printf('<div id="abovefold-connection" class="notice inline notice-%s"><p>%s</p></div>', $kind, esc_html($text));
    }

    private static function status(): void
    {
        $status = Delivery::status();
        $waiting = Queue::count();
        $total = max($status['archive'], $waiting);
        $ago = fn($time) => sprintf(__('%s ago', 'abovefold'), human_time_diff($time));
        $posts = esc_html__('All are sent.', 'abovefold');
        if ($waiting) {
            $text = sprintf(__('Waiting to be sent: %s', 'abovefold'), number_format_i18n($waiting));
            $posts = sprintf('<progress max="%d" value="%d"></progress> %s', $total, $total - $waiting, esc_html($text));
        }
        $slots = implode(', ', array_keys(get_option(Delivery::SLOTS, [])));
        $error = $status['error'] ? $ago($status['error_at']) . ': ' . $status['error'] : __('None', 'abovefold');
        echo '<table class="form-table" role="presentation">';
        self::row(__('Posts', 'abovefold'), $posts);
        self::row(__('Last sent', 'abovefold'), esc_html($status['sent_at'] ? $ago($status['sent_at']) : __('Never', 'abovefold')));
        self::row(__('Slots', 'abovefold'), esc_html($slots ?: __('None yet. Open your front page.', 'abovefold')));
        self::row(__('Last error', 'abovefold'), esc_html($error));
        echo '</table>';
    }
}
