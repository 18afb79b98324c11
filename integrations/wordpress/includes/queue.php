<?php

namespace Abovefold;

defined('ABSPATH') || exit;

/**
 * The ids of the posts that Abovefold has yet to hear of. A post is read when it is sent, so a
 * retry cannot bring back an older state. `changed` puts an editor's change ahead of the archive,
 * and shows whether the post changed again while it was being sent.
 */
final class Queue
{
    private static function table(): string
    {
        return $GLOBALS['wpdb']->prefix . 'abovefold_queue';
    }

    public static function add(int $id): void
    {
        global $wpdb;
        self::insert($wpdb->prepare('VALUES (%d, %d)', $id, microtime(true) * 1000));
    }

    /** Adds the articles that have ever been public or scheduled, and match `$condition`. */
    public static function add_where(string $condition): void
    {
        global $wpdb;
        $types = implode("','", array_map('esc_sql', Settings::get('post_types')));
        self::insert(
            "SELECT ID, 0 FROM $wpdb->posts WHERE post_type IN ('$types') AND ($condition)
            AND (post_status = 'publish' OR post_date_gmt > '1000-01-01')"
        );
    }

    public static function add_archive(): void
    {
        global $wpdb;
        if (Settings::complete()) {
            $wpdb->query(
                'CREATE TABLE IF NOT EXISTS ' . self::table() . ' (post_id BIGINT UNSIGNED PRIMARY KEY,
                changed BIGINT NOT NULL, KEY newest (changed, post_id))'
            );
            self::add_where('1');
            Delivery::note(['archive' => self::count()]);
        }
    }

    /** Abovefold may hold posts of a type that has just stopped counting as articles. */
    public static function add_type(string $type): void
    {
        global $wpdb;
        self::insert($wpdb->prepare("SELECT ID, 0 FROM $wpdb->posts WHERE post_type = %s", $type));
    }

    private static function insert(string $rows): void
    {
        if (Settings::complete()) {
            $GLOBALS['wpdb']->query(
                'INSERT INTO ' . self::table() . " (post_id, changed) $rows
                ON DUPLICATE KEY UPDATE changed = GREATEST(changed + 1, VALUES(changed))"
            );
            Background::wake();
        }
    }

    /** `changed` by post id. */
    public static function next(int $count): array
    {
        $query = 'SELECT * FROM ' . self::table() . " ORDER BY changed DESC, post_id DESC LIMIT $count";
        return array_column($GLOBALS['wpdb']->get_results($query, ARRAY_A), 'changed', 'post_id');
    }

    public static function remove(array $sent): void
    {
        $same = fn($id, $changed) => sprintf('(post_id = %d AND changed = %d)', $id, $changed);
        $rows = implode(' OR ', array_map($same, array_keys($sent), $sent));
        $GLOBALS['wpdb']->query('DELETE FROM ' . self::table() . " WHERE $rows");
    }

    public static function count(): int
    {
        return (int) $GLOBALS['wpdb']->get_var('SELECT COUNT(*) FROM ' . self::table());
    }
}
