// A program whose threads wait, for the kernel's sampler. It answers each command of its input with a line.
using System;
using System.Diagnostics;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Waits
{
    const MethodImplOptions Own = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;
    static readonly object First = new object(), Second = new object();
    static readonly AutoResetEvent Ping = new AutoResetEvent(false), Pong = new AutoResetEvent(false);
    static readonly ManualResetEvent Never = new ManualResetEvent(false);
    static ulong sink;

    [DllImport("libc")] static extern int clock_gettime(int clock, long[] time);
    [DllImport("libc")] static extern int usleep(int microseconds);

    static void Main()
    {
        Start("Forgotten", WaitForEver);
        while (Console.ReadLine() is string line)
            Console.WriteLine(Run(line.Split(' ')));
    }

    static string Run(string[] words)
    {
        switch (words[0])
        {
            case "storm": return Storm(int.Parse(words[1]), int.Parse(words[2]));
            case "twins": return Twins(int.Parse(words[1]));
            case "fleeting": Fleeting(int.Parse(words[1])); break;
            case "deadlock": Deadlock(); break;
            case "secret": KeepSecret(words[1]); break;
        }
        return "done";
    }

    static Thread Start(string name, ThreadStart work)
    {
        var thread = new Thread(work) { Name = name, IsBackground = true };
        thread.Start();
        return thread;
    }

    [MethodImpl(Own)]
    static void WaitForEver()
    {
        Never.WaitOne();
        sink++;
    }

    [MethodImpl(Own)]
    static void Spin(int count)
    {
        ulong x = sink;
        for (int i = 0; i < count; i++)
            x = (x ^ x >> 31) * 6364136223846793005 + 1;
        sink = x;
    }

    // Two threads take turns. The answer is the CPU time and the wall time of one, in nanoseconds, and that one
    // then waits for ever.
    static string Storm(int turns, int work)
    {
        string answer = null;
        var answered = new ManualResetEvent(false);
        Start("Server", () => Serve(turns, work));
        Start("Client", () =>
        {
            var watch = Stopwatch.StartNew();
            Ask(turns, work);
            var time = new long[2];
            clock_gettime(3, time);
            answer = $"{time[0] * 1_000_000_000 + time[1]} {watch.Elapsed.Ticks * 100}";
            answered.Set();
            WaitAfterStorm();
        });
        answered.WaitOne();
        return answer;
    }

    [MethodImpl(Own)]
    static void Serve(int turns, int work)
    {
        for (int i = 0; i < turns; i++)
        {
            Ping.WaitOne();
            Spin(work);
            Pong.Set();
        }
    }

    [MethodImpl(Own)]
    static void Ask(int turns, int work)
    {
        for (int i = 0; i < turns; i++)
        {
            Spin(work);
            Ping.Set();
            Pong.WaitOne();
        }
    }

    [MethodImpl(Own)]
    static void WaitAfterStorm()
    {
        Never.WaitOne();
        sink++;
    }

    // These two wait with the same stack and instruction pointers.
    [MethodImpl(Own)] public static int Brief(int microseconds) => Nap(microseconds) + 1;
    [MethodImpl(Own)] public static int Lengthy(int microseconds) => Nap(microseconds) + 2;
    [MethodImpl(Own)] static int Nap(int microseconds) => usleep(microseconds);

    // The answer is the share of the time that Lengthy took.
    [MethodImpl(Own)]
    static string Twins(int rounds)
    {
        long lengthy = 0, start = Stopwatch.GetTimestamp();
        for (int round = 0; round < rounds; round++)
        {
            for (int i = 0; i < 9; i++)
                Brief(10);
            lengthy -= Stopwatch.GetTimestamp();
            Lengthy(1500);
            lengthy += Stopwatch.GetTimestamp();
        }
        return $"{100 * lengthy / (Stopwatch.GetTimestamp() - start)}";
    }

    // Each dynamic method is named after the one that it calls, and soon gives up its address.
    static void Fleeting(int count)
    {
        var chance = new Random(1);
        for (int i = 0; i < count; i++)
        {
            string callee = chance.Next(2) == 0 ? "Brief" : "Lengthy";
            var method = new DynamicMethod($"Calls{callee}", typeof(int), new[] { typeof(int) }, typeof(Waits));
            var il = method.GetILGenerator();
            il.Emit(OpCodes.Ldarg_0);
            il.Emit(OpCodes.Call, typeof(Waits).GetMethod(callee));
            il.Emit(OpCodes.Neg); // so that it is no tail call
            il.Emit(OpCodes.Ret);
            var call = (Func<int, int>)method.CreateDelegate(typeof(Func<int, int>));
            for (int nap = 0; nap < 20; nap++)
                call(chance.Next(100) == 0 ? 100 << chance.Next(7) : 10);
            if (i % 5 == 0)
                GC.Collect();
        }
    }

    static void Deadlock()
    {
        var both = new Barrier(2);
        Start("Left", () => TakeBoth(First, Second, both));
        Start("Right", () => TakeBoth(Second, First, both));
    }

    [MethodImpl(Own)]
    static void TakeBoth(object outer, object inner, Barrier both)
    {
        lock (outer)
        {
            both.SignalAndWait();
            lock (inner)
                sink++;
        }
    }

    [MethodImpl(Own)]
    static void KeepSecret(string text)
    {
        Span<byte> secret = stackalloc byte[text.Length];
        for (int i = 0; i < text.Length; i++)
            secret[i] = (byte)text[i];
        Spin(50_000_000);
        Thread.Sleep(50);
        sink += secret[0];
    }
}
