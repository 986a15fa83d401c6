// The state of the pretended phone. It is in the files of a `Room`, since the app has two processes.

package phone;
import java.io.*;
import java.nio.file.*;
import java.util.*;
public class Phone {
    public static final Path ROOM = Paths.get(System.getenv("ROOM"));
    public static final Map<String, android.content.Intent> buttons = new Hashtable<>();

    public static boolean has(String name) { return Files.exists(ROOM.resolve(name)); }

    public static void put(String name, String text) {
        try {
            Path draft = Files.write(Files.createTempFile(ROOM, "draft", ""), text.getBytes());
            Files.move(draft, ROOM.resolve(name), StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException error) { throw new UncheckedIOException(error); }
    }

    public static byte[] read(String name) {
        try { return Files.readAllBytes(ROOM.resolve(name)); } catch (IOException missing) { return null; }
    }

    public static byte[] take(String name) {
        byte[] content = read(name);
        if (content != null) ROOM.resolve(name).toFile().delete();
        return content;
    }

    public static android.net.Uri uri(String name) {
        byte[] text = take(name);
        return text == null ? null : android.net.Uri.parse(new String(text));
    }

    public static void check(boolean holds, String otherwise) { if (!holds) throw new AssertionError(otherwise); }

    public static void since(int level) { check(android.os.Build.VERSION.SDK_INT >= level, "only from API " + level); }

    public static void checkDeclared(String permission) {
        check(Arrays.asList(System.getenv("PERMISSIONS").split(", ")).contains(permission), permission + " is undeclared");
    }
}

// A Keystore with room for one key. The ciphers are the JDK's own.
package phone;
import java.io.*;
import java.security.*;
import java.security.cert.Certificate;
import java.util.*;
import javax.crypto.*;
public class Keys extends Provider {
    public static void install() { Security.addProvider(new Keys()); }

    Keys() {
        super("AndroidKeyStore", 1.0, "");
        put("KeyStore.AndroidKeyStore", Store.class.getName());
        put("KeyGenerator.AES", Generator.class.getName());
    }

    static SecretKey stored() {
        if (!Phone.has("keystore")) return null;
        return new javax.crypto.spec.SecretKeySpec(Phone.read("keystore"), 0, 32, "AES");
    }

    public static class Generator extends KeyGeneratorSpi {
        protected void engineInit(java.security.spec.AlgorithmParameterSpec spec, SecureRandom random) {}
        protected void engineInit(SecureRandom random) { throw new UnsupportedOperationException(); }
        protected void engineInit(int bits, SecureRandom random) { throw new UnsupportedOperationException(); }
        protected SecretKey engineGenerateKey() { Phone.put("keystore", UUID.randomUUID().toString()); return stored(); }
    }

    public static class Store extends KeyStoreSpi {
        public Key engineGetKey(String alias, char[] password) { return stored(); }
        public void engineLoad(InputStream in, char[] password) {}
        public void engineStore(OutputStream out, char[] password) {}
        public void engineSetKeyEntry(String alias, Key key, char[] password, Certificate[] chain) {}
        public void engineSetKeyEntry(String alias, byte[] key, Certificate[] chain) {}
        public void engineSetCertificateEntry(String alias, Certificate certificate) {}
        public void engineDeleteEntry(String alias) {}
        public Certificate[] engineGetCertificateChain(String alias) { return null; }
        public Certificate engineGetCertificate(String alias) { return null; }
        public String engineGetCertificateAlias(Certificate certificate) { return null; }
        public Date engineGetCreationDate(String alias) { return null; }
        public Enumeration<String> engineAliases() { return null; }
        public boolean engineContainsAlias(String alias) { return false; }
        public boolean engineIsKeyEntry(String alias) { return false; }
        public boolean engineIsCertificateEntry(String alias) { return false; }
        public int engineSize() { return 0; }
    }
}
