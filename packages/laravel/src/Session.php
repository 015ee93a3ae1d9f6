<?php

declare(strict_types=1);

namespace Tenter\Laravel;

use Illuminate\Support\Facades\Log;
use Revolution\Copilot as Sdk;
use Revolution\Copilot\Types\SessionEvent;
use Revolution\Copilot\Types\SessionHooks;
use Throwable;

/** Wraps the application's hooks, and logs warnings, which the SDK shows only to event handlers. */
final class Session extends Sdk\Session
{
    /** @param SessionHooks|array<string, mixed>|null $hooks */
    public function registerHooks(SessionHooks|array|null $hooks): void
    {
        $wrapped = [];
        foreach (array_filter(is_array($hooks) ? $hooks : $hooks?->toArray() ?? []) as $name => $callback) {
            $wrapped[$name] = (new Hook($name, $callback))(...);
        }
        parent::registerHooks($wrapped + ['onPreToolUse' => fn () => ['hookAbsent' => true]]);
    }

    public function dispatchEvent(SessionEvent $event): void
    {
        if ($event->type() === 'session.warning') {
            $context = ['session' => $this->id(), 'type' => $event->data['warningType'] ?? null];
            try {
                Log::warning('Copilot: ' . ($event->data['message'] ?? ''), $context);
            } catch (Throwable) {
                // A log that cannot be written must not end the session.
            }
        }
        parent::dispatchEvent($event);
    }
}
