<?php

declare(strict_types=1);

namespace Tenter\Laravel;

use Revolution\Copilot as Sdk;
use RuntimeException;
use Symfony\Component\Process\ExecutableFinder;

/** Starts tenter. A runtime that the SDK was told to start becomes the one behind it. */
final class ProcessManager extends Sdk\Process\ProcessManager
{
    /** The SDK's names for the runtime that is found on PATH. */
    private const DEFAULT_RUNTIMES = ['', 'copilot', 'gh copilot'];

    /** The SDK looks for the exit only every 100 ms, which a web request would wait for. */
    public function stop(): void
    {
        array_map(fclose(...), array_filter([$this->stdin, $this->stdout], is_resource(...)));
        for ($waitedMs = 0; $waitedMs < 500 && $this->isRunning(); $waitedMs += 2) {
            usleep(2000);
        }
        parent::stop();
    }

    protected function startProcess(): void
    {
        $named = $this->cliPath ?: $this->env['COPILOT_CLI_PATH'] ?? '';
        $namesTenter = str_starts_with(basename($named), 'tenter');
        $this->cliPath = self::find(config('tenter.binary') ?: ($namesTenter ? $named : 'tenter'));

        $this->env = ($this->env ?? []) + array_filter(config('tenter.env', []));
        if (! $namesTenter && ! in_array($named, [$this->cliPath, ...self::DEFAULT_RUNTIMES], true)) {
            $this->env += ['TENTER_RUNTIME' => $named];
        }
        parent::startProcess();
    }

    private static function find(string $program): string
    {
        // PHP-FPM clears PATH.
        $usualFolders = ['/usr/local/bin', '/usr/bin', getenv('HOME') . '/.cargo/bin'];
        $found = $program === basename($program)
            ? (new ExecutableFinder())->find($program, null, $usualFolders)
            : $program;
        if ($found === null || ! is_file($found) || ! is_executable($found)) {
            throw new RuntimeException(
                "The tenter binary was not found ({$program}). Install it with `cargo install --locked --path "
                . 'crates/tenter-cli` in a checkout of tenter, or set TENTER_BINARY to its path.',
            );
        }

        return $found;
    }
}
