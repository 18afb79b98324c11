<?php

namespace Abovefold;

defined('ABSPATH') || exit;

/** One array, because WordPress's page of all options prints plain ones but not arrays. */
final class Settings
{
    const OPTION = 'abovefold';
    const DEFAULTS = [
        'address' => '',
        'public_key' => '',
        'secret_key' => '',
        'places' => ['front', 'pages'],
        'post_types' => ['post'],
    ];

    public static function get(string $name)
    {
        return ((array) get_option(self::OPTION, []))[$name] ?? self::DEFAULTS[$name];
    }

    public static function complete(): bool
    {
        return self::get('address') && self::get('public_key') && self::get('secret_key');
    }

    public static function is_article(?\WP_Post $post): bool
    {
        return $post && in_array($post->post_type, self::get('post_types'), true);
    }

    /** A field that is refused keeps its stored value. */
    public static function clean($typed): array
    {
        $text = fn($name) => is_string($typed[$name] ?? null) ? trim($typed[$name]) : '';
        $clean = array_merge(self::DEFAULTS, (array) get_option(self::OPTION, []));
        // WordPress cleans a new option twice.
        $said = array_column(get_settings_errors(self::OPTION), 'message');
        $refuse = fn($why) => in_array($why, $said, true) || add_settings_error(self::OPTION, 'abovefold', $why);

        // The dashboard's own address, or the script's, may have been pasted.
        $address = preg_replace('~(/sites/.*|/abovefold\.js|/api/v1/?|/+)$~', '', $text('address'));
        if (!preg_match('~^https?://[^\s/@?#"<>]+(/[^\s?#"<>]*)?$~iD', $address)) {
            $refuse(__('Enter Abovefold’s full address, such as https://abovefold.example.com.', 'abovefold'));
        } elseif ($clean['secret_key'] && $address !== $clean['address'] && !$text('secret_key')) {
            $refuse(__('To change the address, enter the secret key again.', 'abovefold'));
        } else {
            $clean['address'] = $address;
        }
        // This one is printed on every page, so it must not be the secret key.
        if (preg_match('/^pk_\w+$/D', $text('public_key'))) {
            $clean['public_key'] = $text('public_key');
        } else {
            $refuse(__('The public key starts with pk_.', 'abovefold'));
        }
        if (preg_match('/^sk_\w+$/D', $text('secret_key'))) {
            $clean['secret_key'] = $text('secret_key');
        } elseif ($text('secret_key') || !$clean['secret_key']) {
            $refuse(__('The secret key starts with sk_.', 'abovefold'));
        }
        foreach (['places', 'post_types'] as $name) {
            $clean[$name] = array_values(array_map('sanitize_key', (array) ($typed[$name] ?? [])));
        }
        return $clean;
    }
}
