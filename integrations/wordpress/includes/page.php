<?php

namespace Abovefold;

defined('ABSPATH') || exit;

/** What goes into the head of the site's pages. */
final class Page
{
    public static function hook(): void
    {
        add_action('wp_head', [self::class, 'head'], 2);
    }

    public static function head(): void
    {
        $post = is_singular() && !is_preview() ? get_queried_object() : null;
        if (Article::is_public($post)) {
            printf('<meta name="abovefold" content="article" data-abovefold-read="%d">' . "\n", $post->ID);
        }
        wp_print_script_tag([
            'async' => true,
            'crossorigin' => 'anonymous',
            'src' => esc_url_raw(Settings::get('address') . '/abovefold.js?key=' . Settings::get('public_key')),
            'data-staff' => current_user_can('edit_posts'), // subscribers are readers
        ]);
    }
}
