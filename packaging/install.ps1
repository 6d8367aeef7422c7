# Installs kubemoor.exe from a release, after checking it against the release's SHA256SUMS.
# If anything fails, a kubemoor that is already installed stays as it is.
#
#   $env:KUBEMOOR_INSTALL_DIR   Where the binary goes. The default is ~\.local\bin.
#   $env:KUBEMOOR_VERSION       Another version than the one that this script was released with
#   $env:KUBEMOOR_REPOSITORY    The URL of a mirror, which has releases/download/vVERSION

# One block, so that the caller's variables stay as they are, and a script that is cut short does not parse.
& {
    $ErrorActionPreference = 'Stop'
    # The progress bar makes downloads very slow in Windows PowerShell 5.1.
    $ProgressPreference = 'SilentlyContinue'
    Set-StrictMode -Version 3.0

    function Select-Setting {
        [OutputType([string])]
        param([string] $Value, [string] $Default)
        if ($Value) { $Value } else { $Default }
    }

    function Save-Download {
        [OutputType([void])]
        param([uri] $Url, [string] $Path)
        $response = Invoke-WebRequest -UseBasicParsing -TimeoutSec 600 -Uri $Url
        # The checksums come the same way as the binary, so neither may be redirected to a connection without TLS.
        [uri] $source = if ($PSVersionTable.PSVersion.Major -ge 6) {
            $response.BaseResponse.RequestMessage.RequestUri
        } else {
            $response.BaseResponse.ResponseUri
        }
        if ($source -ne $Url -and $source.Scheme -ne 'https') { throw 'A redirect does not lead to https.' }
        # -OutFile would take brackets in the directory's name for wildcards.
        [IO.File]::WriteAllBytes($Path, $response.RawContentStream.ToArray())
    }

    [string] $version = (Select-Setting $env:KUBEMOOR_VERSION '@VERSION@').TrimStart('v')
    [string] $repository = (Select-Setting $env:KUBEMOOR_REPOSITORY '@REPOSITORY@').TrimEnd('/')
    # A 32-bit PowerShell has the machine's own processor in the first variable.
    [string] $processor = switch (Select-Setting $env:PROCESSOR_ARCHITEW6432 $env:PROCESSOR_ARCHITECTURE) {
        'AMD64' { 'x86_64' }
        'ARM64' { 'aarch64' }
        default { throw 'This script is for 64-bit Windows. On Linux and macOS, use install.sh.' }
    }
    [string] $name = "kubemoor-$version-$processor-pc-windows-msvc"
    [string] $tarball = "$name.tar.gz"

    [string] $directory = Select-Setting $env:KUBEMOOR_INSTALL_DIR ([IO.Path]::Combine($HOME, '.local', 'bin'))
    $directory = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($directory)
    [string] $installed = [IO.Path]::Combine($directory, 'kubemoor.exe')
    # The new binary is prepared beside the old one, so that a rename replaces it.
    [string] $scratch = [IO.Path]::Combine($directory, ".kubemoor-$([Guid]::NewGuid())")
    $null = [IO.Directory]::CreateDirectory($scratch)
    Push-Location -LiteralPath $scratch
    try {
        foreach ($file in 'SHA256SUMS', $tarball) {
            [string] $url = "$repository/releases/download/v$version/$file"
            try {
                Save-Download $url ([IO.Path]::Combine($scratch, $file))
            } catch {
                throw "Cannot download $($url -replace '//[^/]*@', '//'), so nothing was installed: $_"
            }
        }
        [string] $checksum = (Get-FileHash -Algorithm SHA256 -LiteralPath $tarball).Hash
        if (@(Get-Content -LiteralPath SHA256SUMS) -notcontains "$checksum  $tarball") {
            throw "$tarball does not have the checksum that SHA256SUMS lists, so nothing was installed."
        }
        tar -xzf $tarball "$name/bin/kubemoor.exe"
        if ($LASTEXITCODE -ne 0) { throw "Cannot unpack $tarball, so nothing was installed." }
        [string] $binary = [IO.Path]::Combine($scratch, $name, 'bin', 'kubemoor.exe')
        [string] $description = & $binary --version
        if ($LASTEXITCODE -ne 0) { throw 'The new kubemoor does not run here, so nothing was installed.' }

        # Windows lets a running program be renamed, but not replaced or removed.
        [string] $old = [IO.Path]::Combine($scratch, 'old.exe')
        if ([IO.File]::Exists($installed)) { [IO.File]::Move($installed, $old) }
        try {
            [IO.File]::Move($binary, $installed)
        } finally {
            if ([IO.File]::Exists($old) -and -not [IO.File]::Exists($installed)) { [IO.File]::Move($old, $installed) }
        }
    } finally {
        Pop-Location
        if ([IO.File]::Exists($installed) -or -not [IO.File]::Exists([IO.Path]::Combine($scratch, 'old.exe'))) {
            Remove-Item -LiteralPath $scratch -Recurse -Force -ErrorAction SilentlyContinue
        }
    }

    # An earlier upgrade could not remove the old binary if that was running.
    foreach ($earlier in [IO.Directory]::GetDirectories($directory, '.kubemoor-*')) {
        if ([IO.File]::Exists([IO.Path]::Combine($earlier, 'old.exe'))) {
            Remove-Item -LiteralPath $earlier -Recurse -Force -ErrorAction SilentlyContinue
        }
    }

    "Installed $description as $installed"
    if (($env:PATH -split [IO.Path]::PathSeparator) -notcontains $directory) {
        [string] $quoted = [Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($directory)
        'Your PATH does not find it yet. Run this line, and add it to your $PROFILE:'
        "  `$env:PATH = '$quoted$([IO.Path]::PathSeparator)' + `$env:PATH"
    }
}
