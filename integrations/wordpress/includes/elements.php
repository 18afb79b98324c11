<?php

namespace Abovefold;

defined('ABSPATH') || exit;

/**
 * Where each element of some HTML starts and ends, so that attributes can be added and every
 * other byte left alone. DOMDocument would rewrite the page, and WordPress's own parser is too new.
 */
final class Elements
{
    const VOID = ['area', 'base', 'br', 'col', 'embed', 'hr', 'img', 'input', 'link', 'meta', 'source', 'track', 'wbr'];
    const RAW = ['script', 'style', 'textarea', 'title', 'noscript'];
    const MOST = 50000; // about 25 MB; a larger page stays unmarked rather than exhaust PHP's memory
    const TAG = '~<!--|<(/?)([a-z][^\s/>]*+)(?:=\s*+"[^"]*+"|=\s*+\'[^\']*+\'|[^>=]++|=)*+>~i';

    /** In document order, each with `name`, `start`, `inner` (after its tag), `end` and `parent`. */
    public static function of(string $html): array
    {
        $all = $open = [];
        $at = $content_end = 0;
        $after_comment = false;
        while (preg_match(self::TAG, $html, $tag, PREG_OFFSET_CAPTURE, $at)) {
            $start = $tag[0][1];
            // An element without an end tag ends before any comments that trail it.
            if (!$after_comment || trim(substr($html, $at, $start - $at)) !== '') {
                $content_end = $start;
            }
            $at = $start + strlen($tag[0][0]);
            if ($after_comment = !isset($tag[2])) {
                $at = (strpos($html, '-->', $start) ?: strlen($html) - 3) + 3;
                continue;
            }
            $name = strtolower($tag[2][0]);
            if ($tag[1][0]) {
                $depth = count($open) - 1;
                while ($depth >= 0 && $open[$depth]->name !== $name) {
                    $depth--;
                }
                while ($depth >= 0 && count($open) > $depth) {
                    $closed = array_pop($open);
                    $closed->end = $closed->name === $name ? $start : $content_end;
                }
                continue;
            }
            if (($name === 'li' || $name === 'p') && $open && end($open)->name === $name) {
                array_pop($open)->end = $content_end; // its end tag is optional
            }
            if (count($all) === self::MOST) {
                return [];
            }
            $parent = end($open) ?: null;
            $all[] = $element = (object) ['name' => $name, 'start' => $start, 'inner' => $at, 'end' => $at, 'parent' => $parent];
            if (in_array($name, self::RAW, true)) {
                $at = stripos($html, "</$name", $at) ?: $at;
            } elseif (!in_array($name, self::VOID, true)) {
                $element->end = strlen($html);
                $open[] = $element;
            }
        }
        return $all;
    }

    /** Those of `$all` that start from `$start` on, and end before `$end`. */
    public static function between(array $all, int $start, int $end): array
    {
        for ($low = 0, $high = count($all); $low < $high;) {
            $middle = ($low + $high) >> 1;
            $all[$middle]->start < $start ? $low = $middle + 1 : $high = $middle;
        }
        for ($found = []; $low < count($all) && $all[$low]->start < $end; $low++) {
            if ($all[$low]->end <= $end) {
                $found[] = $all[$low];
            }
        }
        return $found;
    }

    public static function inner(string $html, object $element): string
    {
        return substr($html, $element->inner, $element->end - $element->inner);
    }

    public static function tag(string $html, object $element): string
    {
        return substr($html, $element->start, $element->inner - $element->start);
    }
}
