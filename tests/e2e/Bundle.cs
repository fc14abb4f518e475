// Makes a self-contained single-file program, as `dotnet publish` does with packages that tests do not have.
// Arguments: the single-file host, the framework's folder, the program's DLL, and a folder to work in.
using System;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using Microsoft.NET.HostModel.AppHost;
using Microsoft.NET.HostModel.Bundle;

string name = Path.GetFileNameWithoutExtension(args[2]);
string host = Path.Combine(args[3], "host"), config = Path.Combine(args[3], name + ".runtimeconfig.json");
HostWriter.CreateAppHost(args[0], host, name + ".dll");
File.WriteAllText(config, """
    {"runtimeOptions": {
        "includedFrameworks": [{"name": "Microsoft.NETCore.App", "version": "10.0.0"}],
        "configProperties": {"System.Globalization.Invariant": true}}}
    """);
var files = Directory.GetFiles(args[1], "*.dll").Concat([args[2], config])
    .Select(path => new FileSpec(path, Path.GetFileName(path))).Append(new FileSpec(host, name));
var bundler = new Bundler(name, args[3], BundleOptions.None, OSPlatform.Linux, Architecture.X64, new Version(10, 0));
Console.WriteLine(bundler.GenerateBundle(files.ToList()));
