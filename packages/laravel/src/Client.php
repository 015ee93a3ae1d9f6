<?php

declare(strict_types=1);

namespace Tenter\Laravel;

use Closure;
use Exception;
use Revolution\Copilot as Sdk;
use Revolution\Copilot\Contracts\CopilotSession;
use Revolution\Copilot\Enums\ConnectionState;
use Revolution\Copilot\Exceptions\JsonRpcException;
use Revolution\Copilot\Types\ResumeSessionConfig;
use Revolution\Copilot\Types\SessionConfig;

/** Shows a server's token, and connects again for the next session once the runtime has died. */
final class Client extends Sdk\Client
{
    /** The code of tenter's error for a call that the runtime can no longer answer. */
    private const RUNTIME_GONE = -32097;

    /** @param array<string, mixed> $options */
    public function __construct(array $options = [])
    {
        parent::__construct($options);
        if ($this->transport instanceof Sdk\Transport\TcpTransport) {
            $this->transport = new TcpTransport($this->transport->host(), $this->transport->port());
            $this->connectionToken ??= config('tenter.token') ?: null;
        }
    }

    /** @param SessionConfig|array<string, mixed> $config */
    public function createSession(SessionConfig|array $config): CopilotSession
    {
        return $this->onLiveRuntime(fn () => parent::createSession($config));
    }

    /** @param ResumeSessionConfig|array<string, mixed> $config */
    public function resumeSession(string $sessionId, ResumeSessionConfig|array $config): CopilotSession
    {
        return $this->onLiveRuntime(fn () => parent::resumeSession($sessionId, $config));
    }

    /** @param Closure(): CopilotSession $open */
    private function onLiveRuntime(Closure $open): CopilotSession
    {
        if ($this->hasLostConnection()) {
            $this->reconnect();
        }
        try {
            return $open();
        } catch (Exception $error) {
            if (! $this->isCausedByExit($error)) {
                throw $error;
            }
            $this->reconnect();

            return $open();
        }
    }

    private function isCausedByExit(Exception $error): bool
    {
        if ($error instanceof JsonRpcException && $error->code === self::RUNTIME_GONE) {
            return true;
        }
        // A process closes its pipes a moment before it counts as ended.
        usleep(100_000);

        return $this->hasLostConnection();
    }

    private function hasLostConnection(): bool
    {
        if ($this->state !== ConnectionState::CONNECTED) {
            return $this->state === ConnectionState::ERROR;
        }

        return $this->transport instanceof TcpTransport
            ? ! $this->transport->isOpen()
            : ! $this->processManager?->isRunning();
    }

    private function reconnect(): void
    {
        // Closing them would wait for replies that cannot come.
        $this->sessions = [];
        $this->stop();
        $this->start();
    }
}
