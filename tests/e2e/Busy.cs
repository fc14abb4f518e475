// Spends its CPU time in two JIT methods, three to one, then sleeps, and then runs precompiled code.
using System;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Threading;

static class Busy
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;
    static ulong modulus = 1000000007;

    [MethodImpl(Apart)]
    static ulong Heavy(ulong h)
    {
        for (int i = 0; i < 150000; i++)
            h = (h * 77 + 1) % modulus;
        return h;
    }

    [MethodImpl(Apart)]
    static ulong Light(ulong h)
    {
        for (int i = 0; i < 50000; i++)
            h = (h * 77 + 1) % modulus;
        return h;
    }

    static void Main()
    {
        ulong h = 1;
        for (int i = 0; i < 400; i++)
            h = Light(Heavy(h));
        Thread.Sleep(100);
        Console.WriteLine(BigInteger.Pow(7, 200000).ToString().Length + (int)h);
    }
}
