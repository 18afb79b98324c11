<?php

namespace Abovefold;

defined('ABSPATH') || exit;

/** A post in the fields of Abovefold's API, cut to its limits. */
final class Article
{
    public static function is_public(?\WP_Post $post): bool
    {
        return Settings::is_article($post)
            && $post->post_password === ''
            && ($post->post_status === 'future' || is_post_publicly_viewable($post));
    }

    /** Of a post that readers may not see, only the id leaves WordPress. */
    public static function of(int $id): array
    {
        $post = get_post($id);
        $fields = self::is_public($post) ? apply_filters('abovefold_article', self::fields($post), $post) : null;
        return ['id' => (string) $id] + ($fields ?: ['status' => 'unpublished']);
    }

    private static function fields(\WP_Post $post): array
    {
        $time = get_post_timestamp($post) ?: time();
        $live = clone $post; // a scheduled post has only a provisional address
        $live->post_status = 'publish';
        $live->filter = 'sample';
        $image = get_post_thumbnail_id($post);
        $text = self::text($post->post_content);
        $lead = self::text(get_extended($post->post_content)['main']);
        $author = get_userdata((int) $post->post_author);
        return [
            'status' => 'published',
            'title' => self::plain(wptexturize($post->post_title), 1000) ?: __('(no title)', 'abovefold'),
            'url' => get_permalink($live),
            'published_at' => gmdate('c', $post->post_status === 'future' ? $time : min($time, time())),
            'sections' => self::labels(self::categories($post), 100),
            'tags' => self::labels(wp_list_pluck(self::terms($post, 'post_tag'), 'name'), 500),
            'authors' => self::labels($author ? [$author->display_name] : [], 1),
            'teaser' => self::plain(wptexturize($post->post_excerpt), 5000)
                ?: self::plain(wp_trim_words(esc_html($lead), 55, '…'), 5000),
            'text' => $text,
            'image_url' => $image ? self::absolute(wp_get_attachment_image_url($image, 'large')) : '',
            'image_srcset' => $image ? (string) wp_get_attachment_image_srcset($image, 'large') : '',
        ];
    }

    public static function plain(string $html, int $length = 100000): string
    {
        $spaced = preg_replace('~<(br|/?(p|div|li|h[1-6]|td|figcaption|blockquote))\b~i', ' $0', $html);
        // A "<" that starts no tag, as in "<5%", would take the rest of the text with it.
        $text = wp_strip_all_tags(preg_replace('~<(?![a-z/!][^<]*>)~i', '&lt;', $spaced));
        $text = html_entity_decode($text, ENT_QUOTES | ENT_HTML5, 'UTF-8');
        return trim(mb_substr(preg_replace('/[\x00-\x20]+/', ' ', $text), 0, $length));
    }

    /** Blocks and shortcodes are not run: they may be slow, or expect a page around them. */
    private static function text(string $content): string
    {
        return self::plain(preg_replace('/<!--.*?-->/s', '', strip_shortcodes($content)) ?? '');
    }

    private static function terms(\WP_Post $post, string $taxonomy): array
    {
        $terms = get_the_terms($post, $taxonomy);
        return is_array($terms) ? $terms : [];
    }

    /** The main one first. Parents count, as they do on WordPress's category pages. */
    private static function categories(\WP_Post $post): array
    {
        $ids = wp_list_pluck(self::terms($post, 'category'), 'term_id');
        $primary = array_intersect($ids, [$post->_yoast_wpseo_primary_category, $post->rank_math_primary_category]);
        $chosen = array_diff($ids, [get_option('default_category')]);
        $parents = array_map(fn($id) => get_ancestors($id, 'category', 'taxonomy'), $ids);
        return array_map('get_cat_name', array_merge($primary, $chosen, $ids, ...$parents));
    }

    private static function labels(array $names, int $most): array
    {
        return array_slice(array_unique(array_map(fn($name) => self::plain($name, 200), $names)), 0, $most);
    }

    private static function absolute($url): string
    {
        return $url ? \WP_Http::make_absolute_url($url, home_url('/')) : '';
    }
}
