<?php

declare(strict_types=1);

namespace Tenter\Laravel;

use Illuminate\Support\ServiceProvider;
use Revolution\Copilot as Sdk;

/** The SDK takes these classes from the container, so it gets tenter's in their place. */
final class TenterServiceProvider extends ServiceProvider
{
    public function register(): void
    {
        $this->mergeConfigFrom(__DIR__ . '/../config/tenter.php', 'tenter');
        $this->app->bind(Sdk\Client::class, Client::class);
        $this->app->bind(Sdk\Process\ProcessManager::class, ProcessManager::class);
        $this->app->bind(Sdk\Session::class, Session::class);
    }
}
